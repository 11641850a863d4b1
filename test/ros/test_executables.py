"""The executables as processes."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from multimodal_tracker.core.box import Size
from multimodal_tracker.core.settings import TrackerSettings
from multimodal_tracker.evaluation.bench.interfaces import Case, time_node

pytest.importorskip("rclpy")
pytestmark = pytest.mark.usefixtures("ros")  # for its isolation

# The model takes a minute to load, as on its first run.
SLOW_TO_LOAD = """
import sys, time, types
from multimodal_tracker.ros.main import main
slow = types.SimpleNamespace(from_settings=lambda _: time.sleep(60))
sys.modules["multimodal_tracker.tracking.tracker"] = types.SimpleNamespace(Tracker=slow)
main()
"""
FAKE_MODEL = """
import sys, types
def load(settings):
    from ros.fakes import FakeTracker
    return FakeTracker(settings)
fake = types.SimpleNamespace(from_settings=load)
sys.modules["multimodal_tracker.tracking.tracker"] = types.SimpleNamespace(Tracker=fake)
"""
FAILING_CALLBACK = """
from multimodal_tracker.ros import main, node
def fail(self):
    self._starter.cancel()
    raise OverflowError("the callback failed")
node.TrackerNode._autostart = fail
main.main()
"""


@contextmanager
def interrupted_afterwards(*arguments):
    """Ctrl-C under ros2 launch sends two signals."""
    with subprocess.Popen([sys.executable, *arguments], stderr=subprocess.PIPE, text=True) as child:
        try:
            yield child
            for _ in range(2):
                child.send_signal(signal.SIGINT)
            assert "Traceback" not in child.communicate(timeout=30)[1]
            assert child.returncode == 0
        finally:
            child.kill()


def test_ctrl_c_ends_the_node_while_the_model_loads():
    with interrupted_afterwards("-c", SLOW_TO_LOAD) as child:
        assert any("loading the model" in line for line in child.stderr)


def test_the_node_outlives_a_callback_that_raises():
    with interrupted_afterwards("-c", FAILING_CALLBACK) as child:
        assert any("the callback failed" in line for line in child.stderr)
        assert any("it waits for ros2 lifecycle set" in line for line in child.stderr)


@pytest.fixture
def fake_model(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(FAKE_MODEL)
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{Path(__file__).parents[1]}", prepend=":")
    monkeypatch.delenv("ROS_PYTHON_CHECK_FIELDS")  # With it, an old cv_bridge is too slow a camera.


@pytest.mark.usefixtures("fake_model")
def test_mmt_bench_times_the_node():
    figures = time_node(Case(TrackerSettings(), Size(160, 120), Path()))
    assert figures["boxes_a_second"] > 0
    assert figures["milliseconds"]["total"].keys() == {"p50", "p95", "p99"}


@pytest.mark.usefixtures("fake_model")
def test_the_benchmark_measures_a_node_in_another_process():
    flags = ["--modality", "depth", "--rate", "10", "--seconds", "1"]
    command = [sys.executable, "-m", "multimodal_tracker.ros.benchmark", *flags]
    figures = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert 0 < figures["boxes_per_second"] <= figures["frames_per_second"]
    assert 0 < figures["latency_p50_ms"] <= figures["latency_p99_ms"]
    assert figures["peak_rss_mb"] > 30
    assert figures["mean_iou"] > 0.8
    assert figures["settings"]["modality"] == "depth"


def test_the_demo_camera_marks_its_target_and_places_it_in_the_world(rig):
    robot = rig(modality="depth", fixed_frame="world")
    flags = ["-r", f"__ns:={robot.namespace}"]
    for parameter in ("modality:=depth", "width:=96", "height:=54", "length:=3"):
        flags += ["-p", parameter]
    with interrupted_afterwards("-m", "multimodal_tracker.ros.scene_camera", "--ros-args", *flags):
        robot.until(lambda: len(robot.fake.updates) > 5, seconds=120)
    assert len(robot.fake.starts) == 1
    frames = [each for each in robot.fake.updates if each.camera_pose is not None]
    assert (frames[-1].size, frames[-1].intrinsics.cx) == ((96, 54), 47.5)
    assert any(each.depth is not None and 1 < each.depth.mean() < 20 for each in frames)
