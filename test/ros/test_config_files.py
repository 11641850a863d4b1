import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from multimodal_tracker.core.box import Box
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.ros.arguments import ARGUMENTS, SETTINGS, input_topics, with_camera
from multimodal_tracker.ros.settings import NodeSettings, parse_box
from multimodal_tracker.ros.topics import OUTPUTS
from tools.write_reference import FILES

ROOT = Path(__file__).parents[2]
DEFAULTS = {name: default for name, (default, _) in ARGUMENTS.items()} | {"modality": ""}


@pytest.mark.parametrize("name", FILES)
def test_the_generated_files_are_current(name):
    assert (ROOT / name).read_text("utf-8") == FILES[name](), "run python -m tools.write_reference"


def test_the_parameter_file_has_every_default():
    values = yaml.safe_load((ROOT / "config/tracker.yaml").read_text())["/**"]["ros__parameters"]
    assert values == {each.name: each.default for each in SETTINGS}


def test_the_shared_memory_segment_holds_several_images():
    size = ElementTree.parse(ROOT / "config/fastdds.xml").find(".//{*}segment_size")
    assert int(size.text) > 10 * 640 * 480 * 3


def test_a_preset_gives_topics_and_modality_unless_the_user_does():
    given = with_camera(DEFAULTS | {"camera": "zed"})
    assert given["modality"] == "depth"
    assert input_topics(given)["rgb/camera_info"] == "/zed/zed_node/rgb/color/rect/camera_info"
    given = with_camera(DEFAULTS | {"camera": "zed", "modality": "rgb", "rgb_topic": "/mine"})
    assert (given["modality"], input_topics(given)["rgb/image"]) == ("rgb", "/mine")
    assert with_camera(DEFAULTS) == DEFAULTS


@pytest.mark.parametrize("camera", ["oak+boson", "Boson, OAK"])
def test_a_thermal_preset_goes_beside_a_colour_one(camera):
    given = with_camera(DEFAULTS | {"camera": camera})
    chosen = given["modality"], given["rgb_topic"], given["thermal_topic"]
    assert chosen == ("thermal", "/oak/rgb/image_raw", "/flir_boson/image_raw")


def test_an_unknown_camera_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"one of realsense, .* not 'd435'"):
        with_camera(DEFAULTS | {"camera": "d435"})


def test_rviz_shows_topics_that_the_node_has():
    manager = yaml.safe_load((ROOT / "config/tracker.rviz").read_text())["Visualization Manager"]
    shown = {
        each["Topic"]["Value"].removeprefix("tracker/"): each["Class"].split("/")[1]
        for each in manager["Displays"]
        if "Topic" in each
    }
    names = "debug_image", "cloud", "markers"
    assert shown == {name: OUTPUTS[f"~/{name}"].kind.split("/")[1] for name in names}


def test_the_settings_need_no_library():
    """The launch files import them, and ros2 launch runs outside the user's venv."""
    code = "import multimodal_tracker.ros.arguments"
    assert subprocess.run([sys.executable, "-S", "-c", code], cwd=ROOT, env={}).returncode == 0


@pytest.mark.parametrize("text", ["1,2,3.5,4", " 1, 2, 3.5, 4 ", "[1, 2, 3.5, 4]", "1 2 3.5 4"])
def test_a_box_reads_the_same_however_it_is_typed(text):
    assert parse_box(text) == Box(1, 2, 3.5, 4)


@pytest.mark.parametrize("text", ["1,2,3", "1,2,3,4,5", "a,b,c,d"])
def test_anything_else_is_refused(text):
    with pytest.raises(InputError, match="X,Y,W,H"):
        NodeSettings(target_box=text)
