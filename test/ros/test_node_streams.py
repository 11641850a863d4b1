"""Images in, detections out."""

from threading import Event

import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from ros import fakes
from ros.fakes import square, stamp_of
from ros.rig import BEST_EFFORT, LATCHED, RELIABLE
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image
from tf2_msgs.msg import TFMessage

from multimodal_tracker.core.box import Box
from multimodal_tracker.ros.geometry import time_message, transform_message
from multimodal_tracker.ros.images import image_message
from multimodal_tracker.ros.messages import values_of
from multimodal_tracker.ros.targets import box_of

BOX = str(square(0))
MILLIMETRES = fakes.pixels("depth", 1).astype(np.float32).tobytes()


def box_at(robot, index):
    (detection,) = robot.at("detections", stamp_of(index)).detections
    return box_of(detection)


@pytest.mark.parametrize(
    ("modality", "qos"),
    [("rgb", RELIABLE), ("thermal", BEST_EFFORT), ("depth", RELIABLE), ("event", BEST_EFFORT)],
)
def test_each_frame_gets_a_box_with_its_header(rig, modality, qos):
    robot = rig(modality=modality, qos=qos, target_box=BOX)
    for index in range(4):
        assert robot.show(index) == "tracking"
        assert box_at(robot, index) == square(index)
    assert robot.heard["detections"][-1].header == fakes.header(stamp_of(3))
    assert [list(frame.images) for frame in robot.fake.updates] == [robot.streams] * 3


def test_compressed_topics_are_recognised_by_their_type(rig):
    robot = rig(modality="depth", target_box=BOX)
    robot.diagnosis("node", "active")
    for stream in robot.streams:
        robot.advertise(CompressedImage, f"{stream}/image")
    for stream in robot.streams:
        robot.publish(f"{stream}/image", fakes.compressed(stream, 0))
    assert box_at(robot, 0) == square(0)
    assert robot.fake.starts[0][0].depth.min() == pytest.approx(2.0)


def test_frames_get_boxes_while_the_network_is_busy(rig):
    robot = rig(target_box=BOX)
    free = Event()
    robot.fake.hooks.append(lambda: free.wait(10))
    robot.show(0)
    robot.send(1)
    for index in range(2, 6):
        assert robot.show(index) == "tracking"
        assert values_of(robot.heard["status"][-1].status[0])["source"] == "carried"
    for index in range(6):
        assert box_at(robot, index).iou(square(index)) > 0.8
    free.set()
    reports = robot.heard["tracker: tracking"]
    robot.until(lambda: any(float(values_of(each)["network_hz"]) for each in reports))
    robot.until(lambda: robot.fake.updates[-1].stamp == stamp_of(5) / 1e9)
    assert len(robot.fake.updates) <= 2
    values = robot.diagnosis("tracking")[1]
    assert values["answered"] == "6"
    assert 0 < float(values["latency_p50_ms"]) <= float(values["latency_p95_ms"])


def test_thermal_drives_the_output_while_rgb_stalls(rig):
    robot = rig(modality="thermal", target_box=BOX, stream_timeout=0.1)
    robot.show(0)
    for index in range(1, 5):
        robot.send(index, ["thermal"])
    assert box_at(robot, 4).iou(square(4)) > 0.8
    robot.until(lambda: robot.fake.updates)
    assert list(robot.fake.updates[-1].images) == ["thermal"]
    assert robot.diagnosis("rgb", "stopped")[0].level == DiagnosticStatus.WARN


def test_streams_on_two_clocks_are_diagnosed_and_rgb_goes_on(rig):
    robot = rig(modality="thermal", target_box=BOX)
    for index in range(12):
        robot.send(index, ["thermal"], stamp=stamp_of(index) - 60 * 10**9)
        assert robot.show(index, streams=["rgb"]) == "tracking"
    entry, values = robot.diagnosis("pairing", "no pair")
    assert f"12 on {robot.namespace}/thermal/image" in entry.message
    assert float(values["skew_ms"]) == pytest.approx(-60_000, abs=2000)


def test_a_looping_bag_is_tracked_on_every_pass(rig):
    robot = rig(modality="thermal", target_box=BOX)
    assert {robot.show(index) for index in [*range(40)] * 2} == {"tracking"}
    assert all(len(frame.images) == 2 for frame in robot.fake.updates)


def test_timeouts_follow_simulated_time(rig):
    robot = rig(modality="thermal", target_box=BOX, use_sim_time=True, stream_timeout=0.05)
    robot.send(0, ["rgb"])
    robot.until(lambda: robot.diagnosis("rgb")[1]["received"] == "1")
    robot.diagnosis("rgb")
    assert not robot.heard["detections"]
    robot.publish("/clock", Clock(clock=time_message(stamp_of(5))), BEST_EFFORT)
    assert box_at(robot, 0) == square(0)


def test_a_wrong_encoding_is_logged_once_and_the_node_lives(rig, capfd):
    robot = rig(target_box=BOX)
    robot.show(0)
    robot.heard["status"].clear()
    for index in range(1, 4):
        message = fakes.image("rgb", index)
        message.encoding = "purple8"
        robot.publish("rgb/image", message)
    assert robot.show(4) == "tracking"
    assert len(robot.heard["status"]) == 1
    assert robot.diagnosis("tracking")[1]["unusable"] == "3"
    log = capfd.readouterr().err
    assert log.count("purple8") == 1
    assert "Traceback" not in log


def test_a_bad_second_stream_leaves_rgb_tracking(rig):
    robot = rig(modality="thermal", target_box=BOX)
    robot.show(0)
    robot.publish("thermal/image", Image(header=fakes.header(stamp_of(1)), encoding="mono8"))
    assert robot.show(1, streams=["rgb"]) == "tracking"
    assert "empty" in robot.diagnosis("tracking")[0].message


@pytest.mark.parametrize(
    ("modality", "spoil", "words"),
    [
        ("depth", {"encoding": "32FC1", "data": MILLIMETRES, "step": 4 * 96}, "set depth_scale"),
        ("depth", {"header": fakes.header(stamp_of(1), "depth_camera")}, "registering it needs"),
        ("thermal", {"width": 48, "step": 48, "height": 128}, "run mmt calibrate"),
    ],
)
def test_a_second_stream_that_would_mislead_is_left_out_and_named(rig, modality, spoil, words):
    robot = rig(modality=modality, target_box=BOX)
    robot.show(0)
    message = fakes.image(modality, 1)
    for field, value in spoil.items():
        setattr(message, field, value)
    robot.publish(f"{modality}/image", message)
    assert robot.show(1, streams=["rgb"]) == "tracking"
    assert list(robot.fake.updates[-1].images) == ["rgb"]
    robot.diagnosis("tracking", words)


def test_raw_depth_is_registered_through_camera_info_and_tf(rig):
    robot = rig(modality="depth", target_box=BOX)
    beside = transform_message(fakes.header(0), "depth_camera", (0.2, 0, 0))
    robot.publish("/tf_static", TFMessage(transforms=[beside]), LATCHED)
    robot.publish("depth/camera_info", fakes.camera_info(), LATCHED)
    robot.calibrate()
    robot.advertise(Image, "rgb/image")
    raw = fakes.image("depth", 0)
    raw.header.frame_id = "depth_camera"
    robot.publish("depth/image", raw)
    robot.show(0, streams=["rgb"])
    row = robot.fake.starts[0][0].depth[25]
    assert np.flatnonzero(np.isclose(row, 2)).mean() == pytest.approx(17.5 + 10, abs=1)


def test_frozen_thermal_is_left_out_until_it_changes(rig):
    robot = rig(modality="thermal", target_box=BOX)
    for index in range(10):
        robot.publish("thermal/image", fakes.image("thermal", 0, stamp=stamp_of(index)))
        assert robot.show(index, streams=["rgb"]) == "tracking"
    assert robot.fake.updates[-1].thermal is None
    robot.diagnosis("tracking", "thermal is frozen")
    robot.show(10)
    assert robot.fake.updates[-1].thermal is not None


def test_a_box_follows_a_change_of_resolution(rig):
    robot = rig(target_box=BOX)
    free = Event()
    robot.fake.hooks.append(lambda: free.wait(10))
    robot.show(0)
    robot.send(1)
    larger = fakes.pixels("rgb", 2).repeat(2, 0).repeat(2, 1)
    robot.publish("rgb/image", image_message(fakes.header(stamp_of(2)), larger, "rgb8"))
    box = box_at(robot, 2)
    free.set()
    assert box.iou(Box(*(2 * side for side in square(2)))) > 0.8


def test_the_node_outlives_a_crash_in_the_tracker(rig):
    robot = rig(target_box=BOX)
    robot.show(0)

    def crash():
        robot.fake.hooks.clear()
        raise RuntimeError("CUDA out of memory")

    robot.fake.hooks.append(crash)
    robot.send(1)
    robot.diagnosis("tracking", "CUDA out of memory")
    assert robot.show(2) == "tracking"
    assert box_at(robot, 2).iou(square(2)) > 0.8
