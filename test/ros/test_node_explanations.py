"""Whenever no boxes come, the log and /diagnostics say why, and what to do."""

import pytest

pytest.importorskip("rclpy")

from ros import fakes
from ros.fakes import square, stamp_of
from ros.rig import BEST_EFFORT, RELIABLE
from sensor_msgs.msg import CameraInfo, Image, Imu
from vision_msgs.msg import Detection2DArray

from multimodal_tracker.ros import health

BOX = str(square(0))


@pytest.fixture(autouse=True)
def _no_grace(monkeypatch):
    monkeypatch.setattr(health, "_DISCOVERY_SECONDS", 0)


def test_a_missing_publisher_is_one_line_with_the_topics_that_exist(rig, capfd):
    robot = rig(modality="depth")
    robot.diagnosis("rgb", "nor any topic like it: start the driver")
    for topic in ("/cam/infra1/image_raw", "/cam/depth/image_rect_raw", "/cam/color/image_raw"):
        robot.node.create_publisher(Image, topic, RELIABLE)
    robot.diagnosis("rgb", "set rgb_topic to one that exists, such as /cam/color/image_raw, /cam")
    robot.diagnosis("depth", "set depth_topic to one that exists, such as /cam/depth/image_rect")
    capfd.readouterr()
    for _ in range(3):
        assert "debug_image" not in robot.diagnosis("rgb")[0].message
    assert "nothing publishes" not in capfd.readouterr().err


def test_one_streams_topic_is_not_suggested_for_the_other(rig):
    robot = rig(modality="thermal")
    robot.node.create_publisher(Image, "rgb/image", RELIABLE)
    robot.diagnosis("rgb", "has a publisher")
    robot.diagnosis("thermal", "nor any topic like it: start the driver")


def test_a_wrong_type_and_a_silent_publisher_are_told_apart(rig):
    robot = rig(modality="thermal", autostart=False)
    robot.diagnosis("node", f"ros2 lifecycle set {robot.namespace}/tracker configure")
    assert robot.transition("configure")
    assert robot.transition("activate")
    robot.node.create_publisher(Image, "rgb/image", RELIABLE)
    robot.node.create_publisher(Imu, "thermal/image", RELIABLE)
    robot.diagnosis("rgb", "has a publisher, but no image has come")
    robot.diagnosis("thermal", "is sensor_msgs/msg/Imu, not sensor_msgs/msg/Image")


def test_a_forced_reliability_that_cannot_match_is_named(rig):
    robot = rig(**{"qos_overrides.~/rgb/image.subscription.reliability": "reliable"})
    robot.node.create_publisher(Image, "rgb/image", BEST_EFFORT)
    robot.diagnosis("rgb", "is best effort: remove reliable from its qos_overrides")


def test_no_target_the_wrong_class_and_a_lost_target_are_named(rig, capfd):
    robot = rig()
    robot.show(0)
    robot.diagnosis("tracking", "no target; run select_target")
    assert capfd.readouterr().err.count("no target; run select_target") == 1
    assert robot.set_parameter("target_class", "person").successful
    robot.diagnosis("tracking", f"nothing publishes {robot.namespace}/detections")
    robot.advertise(Detection2DArray, "detections").publish(fakes.detected(0, ("0", square(0))))
    robot.diagnosis("tracking", "detections last showed '0'")
    assert robot.set_parameter("target_box", BOX).successful
    robot.until(lambda: robot.fake.starts)
    robot.show(1, visible=False)
    robot.diagnosis("tracking", "target 1 is lost")
    robot.show(2)
    robot.diagnosis("tracking", "tracking")
    assert capfd.readouterr().err.count("target 1 is found again after") == 1


def test_camera_info_that_is_missing_or_blank_stops_only_the_3d_output(rig):
    robot = rig(modality="depth", target_box=BOX, stream_timeout=30)
    robot.listen("detections_3d")
    robot.node.create_publisher(CameraInfo, "/cam/color/camera_info", RELIABLE)
    assert robot.show(0) == "tracking"
    robot.diagnosis(
        "depth", "set rgb_info_topic to one that exists, such as /cam/color/camera_info"
    )
    robot.publish("rgb/camera_info", CameraInfo())
    robot.diagnosis("depth", "is not calibrated")
    assert robot.show(1) == "tracking"
    assert not robot.at("detections_3d", stamp_of(1)).detections
    robot.publish("rgb/camera_info", fakes.camera_info())
    robot.diagnosis("depth", "ok")
    robot.show(2)
    assert robot.at("detections_3d", stamp_of(2)).detections


def test_frames_without_stamps_are_tracked_and_named(rig):
    robot = rig(modality="thermal", target_box=BOX)
    for index in range(3):
        robot.send(index, ["rgb"], stamp=0)
        robot.send(index, ["thermal"])
        robot.until(lambda index=index: len(robot.heard["detections"]) > index)
    assert all(each.detections for each in robot.heard["detections"])
    robot.diagnosis("rgb", "are zero")


def test_lost_images_are_counted_and_the_cure_is_named(rig):
    robot = rig(stream_timeout=30)
    for index in [*range(10), 16, 17, 18, 25]:
        robot.show(index)
    assert robot.diagnosis("rgb", "config/fastdds.xml")[1]["missed"] == "12"
