"""Bags through the live node."""

import json
import time
from contextlib import closing

import numpy as np
import pytest

pytest.importorskip("rclpy")

from rclpy.node import Node
from rclpy.parameter import Parameter
from ros.fakes import square, stamp_of, write_cameras

from multimodal_tracker.cli import track
from multimodal_tracker.core.boxfile import read_boxes
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.settings import TrackerSettings
from multimodal_tracker.evaluation.results import read_results
from multimodal_tracker.recordings.bag_writer import write_bag
from multimodal_tracker.recordings.opening import open_recording
from multimodal_tracker.recordings.scene import RenderedScene, SceneSettings
from multimodal_tracker.recordings.settings import RecordingSettings
from multimodal_tracker.ros.node import load_tracker
from multimodal_tracker.ros.replay import replay
from multimodal_tracker.ros.running import Spinner

STAMPS = [stamp_of(index) for index in range(20)]


@pytest.fixture
def tracker(rig):
    return lambda **parameters: rig(autostart=False, use_sim_time=True, **parameters)


def play(robot, bag, out):
    overrides = [Parameter("bag", value=str(bag)), Parameter("out", value=str(out))]
    with closing(Spinner()) as spinner:
        replay(spinner, Node("replay", namespace=robot.namespace, parameter_overrides=overrides))


def pairs_of(frames):
    return [(each.stamp, None if each.thermal is None else each.thermal[0, 0]) for each in frames]


def test_the_node_and_the_bag_reader_form_the_same_pairs(tracker, tmp_path):
    jitter = np.random.default_rng(0).integers(-200_000, 200_000, 2 * 110).tolist()
    rgb = [stamp_of(0) + i * 20_000_000 + jitter.pop() for i in range(110) if not 50 < i < 85]
    thermal = [stamp_of(0) + 3_000_000 + i * 64_000_000 + jitter.pop() for i in range(30)]
    bag = write_cameras(tmp_path / "bag", rgb, thermal)
    robot = tracker(every_frame=True, target_box=str(square(0)))
    play(robot, bag, tmp_path / "out")
    live = pairs_of([robot.fake.starts[0][0], *robot.fake.updates])
    assert live == pairs_of(open_recording(bag).frames())
    assert sum(partner is not None for _, partner in live) == 30
    assert any(each.rgb is None for each in robot.fake.updates)


def test_every_frame_loses_none_to_a_slow_tracker_and_is_scored(tracker, tmp_path):
    stamps = [stamp_of(0) + index * 2_000_000 for index in range(150)]
    robot = tracker(every_frame=True)
    robot.fake.hooks.append(lambda: time.sleep(0.01))
    play(robot, write_cameras(tmp_path / "bag", stamps, stamps), tmp_path / "out")
    boxes = read_boxes(tmp_path / "out/boxes.txt")
    assert np.isnan(boxes[:2]).all()  # The truth starts on the third frame.
    assert boxes[2:].tolist() == [list(square(index)) for index in range(2, 150)]
    (row,) = json.loads((tmp_path / "out/report.json").read_text())["trackers"]
    assert row["precision"] == 100


def test_in_real_time_a_slow_network_still_gives_each_frame_its_own_box(tracker, tmp_path):
    robot = tracker(target_box=str(square(0)))
    robot.fake.hooks.append(lambda: time.sleep(0.15))
    play(robot, write_cameras(tmp_path / "bag", STAMPS, STAMPS, truth=False), tmp_path / "out")
    lag = (
        np.array([square(index).x for index in range(20)])
        - read_results(tmp_path / "out").boxes[:, 0]
    )
    assert abs(np.median(lag)) < 0.5
    assert len(robot.fake.updates) < 19


@pytest.mark.parametrize("every_frame", [False, True])
def test_a_box_that_the_node_refuses_ends_the_replay_with_the_reason(
    tracker, tmp_path, every_frame
):
    def refuse(*_):
        raise InputError("nothing can be made out")

    robot = tracker(every_frame=every_frame)
    robot.fake.start = refuse
    with pytest.raises(InputError, match="target refused: nothing can be made out"):
        play(robot, write_cameras(tmp_path / "bag", STAMPS, STAMPS), tmp_path / "out")


def test_earlier_results_are_kept(tracker, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="holds results already"):
        play(tracker(), write_cameras(tmp_path / "bag", STAMPS, STAMPS), tmp_path)
    assert (tmp_path / "report.html").read_text() == "mine"


def test_a_bag_without_truth_needs_a_box(tracker, tmp_path):
    with pytest.raises(InputError, match="give target_box"):
        play(tracker(), write_cameras(tmp_path / "bag", STAMPS, [], truth=False), tmp_path / "out")


def test_the_real_tracker_gives_the_results_of_mmt_track(tracker, tmp_path):
    scene = RenderedScene(SceneSettings(width=256, height=144, length=5, modality="depth"))
    write_bag(scene, bag := tmp_path / "bag")
    model = {"model": "fast", "device": "cpu", "threads": 1}
    robot = tracker(load=load_tracker, every_frame=True, **model)
    play(robot, bag, tmp_path / "live")
    track.command(bag, tmp_path / "offline", TrackerSettings(**model), RecordingSettings())
    live, offline = read_results(tmp_path / "live"), read_results(tmp_path / "offline")
    assert np.array_equal(live.boxes, offline.boxes)
    assert live.positions == pytest.approx(offline.positions, abs=2e-4)
    assert live.positions == pytest.approx(scene.truth.positions, abs=0.2)
