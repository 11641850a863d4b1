"""The launch files, under the real `ros2 launch`."""

import os
import re
import runpy
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

pytest.importorskip("launch_ros")
pytest.importorskip("ros2launch")

from rclpy.node import Node

from multimodal_tracker.core.boxfile import read_boxes
from multimodal_tracker.recordings.bag_writer import write_bag
from multimodal_tracker.recordings.scene import RenderedScene, SceneSettings
from multimodal_tracker.ros.arguments import ARGUMENTS, input_topics
from multimodal_tracker.ros.remote import RemoteTracker
from multimodal_tracker.ros.running import Spinner

ROOT = Path(__file__).parents[3]
PROGRAMS = {"tracker_node": "main", "replay": "replay", "scene_camera": "scene_camera"}


@pytest.fixture
def launch(ros, tmp_path):
    """Starts a launch file on this checkout's code, whether or not it is installed."""
    index, programs = tmp_path / "share/ament_index/resource_index/packages", tmp_path / "lib"
    index.mkdir(parents=True)
    (index / "multimodal_tracker").touch()
    (programs / "multimodal_tracker").mkdir(parents=True)
    for name, module in PROGRAMS.items():
        script = programs / "multimodal_tracker" / name
        script.write_text(
            f'#!/bin/sh\nexec "{sys.executable}" -m multimodal_tracker.ros.{module} "$@"'
        )
        script.chmod(0o755)
    paths = {"AMENT_PREFIX_PATH": tmp_path, "PYTHONPATH": ROOT}
    env = os.environ | {key: f"{path}:{os.environ.get(key, '')}" for key, path in paths.items()}
    children = []

    def start(name, **arguments):
        command = ["ros2", "launch", str(ROOT / "launch" / name)]
        command += [f"{key}:={value}" for key, value in arguments.items()]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        children.append(subprocess.Popen(command, env=env, start_new_session=True, **pipes))
        return children[-1]

    yield start
    for child in children:
        if child.poll() is None:
            os.killpg(child.pid, signal.SIGINT)
            child.communicate(timeout=60)


def test_arguments_override_the_file_and_ctrl_c_is_clean(launch, tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("bot/tracker: {ros__parameters: {autostart: false, slop: 1, trail_length: 7}}")
    given = {"trail_length": 9, "target_box": "1,2,3,4", "target_class": "007"}
    child = launch("tracker.launch.py", namespace="bot", params_file=file, **given)
    with closing(Spinner()) as spinner:
        spinner.add(node := Node("probe", namespace="/bot"))
        settings = RemoteTracker(node, spinner).settings()
    assert vars(settings).items() >= {"slop": 1.0, "autostart": False, **given}.items()
    os.killpg(child.pid, signal.SIGINT)
    assert "finished cleanly" in child.communicate(timeout=30)[0]
    assert child.returncode == 0


def test_a_camera_preset_remaps_the_inputs(launch):
    launch("tracker.launch.py", namespace="preset", camera="oak+boson", model="fast")
    with closing(Spinner()) as spinner:
        spinner.add(node := Node("probe"))
        topics = "/oak/rgb/image_raw", "/oak/rgb/camera_info", "/flir_boson/image_raw"
        assert spinner.until(lambda: all(map(node.count_subscribers, topics)), 600)


def test_the_demo_starts_the_tracker_beside_its_camera(launch):
    child = launch("demo.launch.py", namespace="demo", autostart="false", rviz="false")
    awaited = {"rendering 180 frames", "ros2 lifecycle set /demo/tracker configure"}
    for line in child.stdout:
        if not (awaited := {words for words in awaited if words not in line}):
            break
    assert not awaited


def test_a_missing_parameter_file_is_refused(launch):
    child = launch("tracker.launch.py", params_file="absent.yaml")
    assert "absent.yaml does not exist" in child.communicate(timeout=60)[0]
    assert child.returncode == 1


def test_the_recorder_is_given_the_remapped_inputs():
    module = runpy.run_path(str(ROOT / "launch/tracker.launch.py"))
    given = {name: default for name, (default, _) in ARGUMENTS.items()}
    given["rgb_topic"] = "/cam/color/image_raw/compressed"
    pattern = module["record_command"](given, "/bot", input_topics(given))[-1]
    wanted = [given["rgb_topic"], "/cam/color/camera_info", "/bot/tracker/target", "/tf_static"]
    others = ["/cam/color/image_raw", "/bot/tracker/debug_image"]
    assert [topic for topic in wanted + others if re.match(pattern, topic)] == wanted


def test_a_replay_writes_its_report_and_exits(launch, tmp_path):
    write_bag(RenderedScene(SceneSettings(width=160, height=90, length=3)), tmp_path / "bag")
    child = launch("replay.launch.py", bag=tmp_path / "bag", out=tmp_path / "out", model="fast")
    log = child.communicate(timeout=600)[0]
    assert child.returncode == 0, log
    assert "rgb and thermal" in log
    assert len(read_boxes(tmp_path / "out/boxes.txt")) == 3
    assert (tmp_path / "out/report.html").exists()


def test_a_failed_replay_fails_the_launch(launch):
    child = launch("replay.launch.py", bag="absent_bag")
    log = child.communicate(timeout=120)[0]
    assert (child.returncode, "absent_bag" in log, "Traceback" in log) == (1, True, False)
