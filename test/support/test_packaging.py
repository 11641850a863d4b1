"""The manifests agree with the code."""

import ast
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import setuptools

import multimodal_tracker

ROOT = Path(__file__).parents[2]
MANIFEST = ElementTree.parse(ROOT / "package.xml")
DISTRIBUTIONS = {
    "PIL": "pillow",
    "cv2": "opencv-python-headless",
    "tf2_ros": "tf2_ros_py",
    "trax": "vot-trax",
    "yaml": "python3-yaml",
}


@pytest.fixture
def metadata(monkeypatch):
    found = {}
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(setuptools, "setup", found.update)
    exec((ROOT / "setup.py").read_text(), {})
    return found


def imported_libraries(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_both_manifests_have_the_packages_version(metadata):
    assert metadata["version"] == MANIFEST.findtext("version") == multimodal_tracker.__version__


def test_every_imported_library_is_declared(metadata):
    requirements = metadata["install_requires"] + metadata["extras_require"]["vot"]
    declared = {requirement.partition(">=")[0] for requirement in requirements}
    declared |= {element.text for element in MANIFEST.iter("exec_depend")}
    sources = [*ROOT.glob("multimodal_tracker/**/*.py"), *ROOT.glob("launch/*.py")]
    imported = {name for path in sources for name in imported_libraries(path)}
    imported -= {*sys.stdlib_module_names, "multimodal_tracker"}
    assert {DISTRIBUTIONS.get(name, name) for name in imported} - declared == set()


def test_every_file_of_the_package_is_installed(metadata):
    folders = [ROOT / package.replace(".", "/") for package in metadata["packages"]]
    patterns = ["*.py", *metadata["package_data"][""]]
    installed = {path for folder in folders for each in patterns for path in folder.glob(each)}
    present = {path for path in ROOT.glob("multimodal_tracker/**/*.*") if path.suffix != ".pyc"}
    assert present - installed == set()
