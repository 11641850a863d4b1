"""Package metadata. It lives here because a [project] table in pyproject.toml can crash colcon."""

import re
from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

PACKAGE = "multimodal_tracker"
NODES = {
    "tracker_node": "main",
    "select_target": "select_target",
    "scene_camera": "scene_camera",
    "replay": "replay",
}

setup(
    name=PACKAGE,
    version=re.findall(r'__version__ = "(.+)"', Path(PACKAGE, "__init__.py").read_text())[0],
    description="Follow one object with RGB plus a thermal, depth or event camera.",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[PACKAGE, f"{PACKAGE}.*"]),
    package_data={"": ["py.typed", "templates/*", "recipes/*", "shipped/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"share/{PACKAGE}/launch", glob("launch/*.py")),
        (f"share/{PACKAGE}/config", glob("config/*")),
    ],
    # NumPy's and OpenCV's floors are Ubuntu 22.04's versions, and torch's is JetPack 6.1's.
    install_requires=[
        "huggingface_hub>=0.26",
        "jinja2>=3.0",
        "matplotlib>=3.5",
        "numpy>=1.21",
        "onnx>=1.17",
        "onnxruntime>=1.20",
        "onnxscript>=0.5",
        "open3d>=0.18",
        "opencv-python-headless>=4.5.4",
        "pillow>=9",
        "pyyaml>=5.4",
        "rich>=13",
        "rosbags>=0.11",
        "safetensors>=0.4",
        "tensorboardX>=2.6",
        "torch>=2.5",
        "typer>=0.16",
    ],
    # colcon picks pytest by this extra. Given `tests_require`, it runs no tests and passes.
    extras_require={
        "test": [
            "hypothesis>=6.100",
            "import-linter>=2",
            "mypy",
            "pytest>=8.4",
            "ruff",
            "transformers>=5",
            "vot-trax>=4; platform_machine == 'x86_64'",  # its only Linux wheels
        ],
        "vot": ["vot-trax>=4"],
    },
    entry_points={
        "console_scripts": [
            f"mmt = {PACKAGE}.cli.main:main",
            *(f"{name} = {PACKAGE}.ros.{module}:main" for name, module in NODES.items()),
        ]
    },
)
