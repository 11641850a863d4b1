"""Install this checkout into the running venv, keeping the torch, NumPy and OpenCV that it sees.

Plain `pip install` cannot: it does not recognise a distribution's OpenCV, and upgrades NumPy for
any package that asks. JetPack's torch and ROS's cv_bridge break when either happens.

Usage: [TORCH_VERSION=X.Y.Z] pip_install.py [EXTRA]
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TORCH = "2.16.0" if sys.version_info >= (3, 11) else "2.14.1"  # The last for Humble's Python
# Python 3.15 and some Arm systems have no build of these, and the tracker runs without them.
OPTIONAL = {
    ("open3d",): "there are no rendered scenes",
    ("onnx", "onnxscript", "onnxruntime"): "tracking on a CPU is slower",
}


def main(extra: str = "") -> None:
    print("Installing the Python libraries. The first time, this takes a few minutes.", flush=True)
    pip("--quiet", "--no-deps", "--editable", str(ROOT))
    wanted = requirements(extra)
    if find_spec("cv2"):
        del wanted["opencv-python-headless"]
    optional = {names: [wanted.pop(name) for name in names] for names in OPTIONAL}
    # torch needs a newer setuptools than Ubuntu's, and that needs a newer packaging.
    pip(*constraints(), "setuptools", "packaging", *wanted.values())
    for names, specifiers in optional.items():
        try:
            for specifier in specifiers:
                # ONNX Runtime asks for NumPy 1.21.6, and runs on Ubuntu 22.04's 1.21.5.
                alone = ["--no-deps"] if specifier.startswith("onnxruntime") else []
                pip(*constraints(), *alone, specifier)
        except subprocess.CalledProcessError:
            print(f"Going on without {', '.join(names)}: {OPTIONAL[names]}.")


def requirements(extra: str) -> dict[str, str]:
    """What setup.py requires, by name."""
    declared = metadata.requires("multimodal_tracker") or []
    lines = [re.sub(f'(;| and) extra == "{extra}"', "", line) for line in declared]
    return {re.split(r"[^\w-]", line)[0]: line for line in lines if "extra ==" not in line}


def constraints() -> list[str]:
    """pip options that hold what is installed, and pin what is not."""
    held = {"torch": os.environ.get("TORCH_VERSION", TORCH)}
    held |= {name: metadata.version(name) for name in ("numpy", "torch") if find_spec(name)}
    files = [Path(sys.prefix, "held.txt"), ROOT / "requirements/tools.txt"]
    files[0].write_text("".join(f"{name}=={version}\n" for name, version in held.items()))
    tested = ROOT / f"requirements/python3.{sys.version_info.minor}.txt"
    if tested.exists() and f"numpy=={held.get('numpy', '')}" in tested.read_text():
        files.append(tested)
    return [f"--constraint={file}" for file in files]


def pip(*arguments: str) -> None:
    # Between the steps pip would report, as conflicts, what the next step installs.
    options = ["--quiet", "--no-warn-conflicts"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, *arguments], check=True)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
