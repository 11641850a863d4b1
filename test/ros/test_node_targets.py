"""The ways to name a target, and the node's life."""

import os
import weakref

import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Point, PointStamped
from ros import fakes
from ros.fakes import detected, other_square, square, stamp_of
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2D

from multimodal_tracker.core.box import Box
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import ModelError
from multimodal_tracker.ros.messages import detection_of
from multimodal_tracker.ros.node import load_tracker
from multimodal_tracker.ros.targets import box_of
from multimodal_tracker.sensors.decoding import decode_image

BOX = str(square(0))


def started(robot, count=1):
    robot.until(lambda: len(robot.fake.starts) == count)
    frame, target = robot.fake.starts[-1]
    return round(frame.stamp * 1e9), target


def test_a_late_box_starts_on_its_own_image_and_catches_up(rig):
    robot = rig()
    assert {robot.show(index) for index in range(5)} == {"idle"}
    robot.publish("tracker/target", detection_of(fakes.header(stamp_of(1)), square(1)))
    assert started(robot) == (stamp_of(1), square(1))
    robot.until(lambda: robot.heard["detections"][-1].detections)
    assert robot.heard["detections"][-1].header == fakes.header(stamp_of(4))
    assert box_of(robot.heard["detections"][-1].detections[0]).iou(square(4)) > 0.8


def test_targets_are_followed_by_id_and_stopped_alone(rig):
    robot = rig(modality="depth")
    robot.listen("detections_3d", "odometry", "mask", "debug_image")
    robot.subscribe(TFMessage, "/tf", "tf")
    robot.calibrate()
    robot.show(0, crowd=True)
    for name, box in {"anna": square(0), "bo": other_square(0)}.items():
        target = detection_of(fakes.header(stamp_of(0)), box)
        target.id = name
        robot.publish("tracker/target", target)
    robot.until(lambda: len(robot.heard["status"][-1].status) == 2)

    def boxes(index):
        robot.show(index, crowd=True)
        return {e.id: box_of(e) for e in robot.at("detections", stamp_of(index)).detections}

    assert boxes(1) == {"anna": square(1), "bo": other_square(1)}
    assert [each.id for each in robot.at("detections_3d", stamp_of(1)).detections] == ["anna", "bo"]
    assert set(robot.at("mask", stamp_of(1)).data) == {0, 254, 255}
    picture = decode_image(robot.at("debug_image", stamp_of(1)), Modality.RGB)
    x, y, w, h = other_square(1)
    assert [60, 230, 130] in picture[y + h - 1, x : x + w].tolist()
    robot.publish("tracker/target", Detection2D(id="anna"))
    robot.until(lambda: robot.diagnosis("tracking")[1]["targets"] == "1")
    frames = ["target_anna", "target_bo"]
    assert [each.child_frame_id for each in robot.heard["tf"][-1].transforms] == frames
    assert [each.child_frame_id for each in robot.heard["odometry"][-2:]] == frames
    assert boxes(2) == {"bo": other_square(2)}


def test_a_click_on_the_second_panel_marks_the_same_pixel(rig):
    robot = rig(modality="thermal")
    robot.show(3)
    robot.publish("tracker/target_pixel", Point(x=fakes.WIDTH + 20.0, y=25.0))
    assert started(robot) == (stamp_of(3), (20, 25))


def test_a_3d_point_is_projected_into_the_image(rig):
    robot = rig(modality="depth")
    robot.calibrate()
    robot.show(0)
    point = PointStamped(header=fakes.header(0), point=Point(x=-0.6, y=-0.1, z=2.0))
    robot.publish("tracker/target_point", point)
    assert started(robot)[1] == pytest.approx((18, 27))


def test_the_detector_names_the_most_central_of_the_class_and_never_switches(rig):
    robot = rig(target_class="cat")
    robot.show(0)
    assert robot.set_parameter("target_class", "dog").successful
    central, edge = Box(30, 20, 10, 10), Box(0, 0, 10, 10)
    cat = "cat", Box(43, 27, 10, 10)
    robot.publish("detections", detected(0, ("dog", edge), cat, ("dog", central)))
    assert started(robot) == (stamp_of(0), central)
    robot.show(1)
    (detection,) = robot.at("detections", stamp_of(1)).detections
    assert (detection.id, detection.results[0].hypothesis.class_id) == ("1", "dog")

    assert robot.show(2, visible=False) == "lost"
    robot.publish("detections", detected(2, ("dog", edge)))
    robot.diagnosis("tracking")
    assert robot.show(3, visible=False) == "lost"
    assert len(robot.fake.starts) == 1

    assert robot.call(Trigger, "stop").success
    assert robot.show(4) == "idle"
    robot.publish("detections", detected(4, ("dog", edge)))
    assert started(robot, 2) == (stamp_of(4), edge)


def test_bad_targets_get_one_line_each_and_the_old_target_stays(rig, capfd):
    robot = rig(target_box=BOX)
    robot.show(0)
    now, long_ago = fakes.header(0), fakes.header(10**9)
    for topic, message, words in [
        ("target", detection_of(now, Box(5, 5, 0, 9)), "is empty"),
        ("target", detection_of(now, Box(500, 5, 9, 9)), "outside the 96x64 image"),
        ("target", detection_of(long_ago, square(0)), "-99.0 s from the newest"),
        ("target", Detection2D(id="bo"), "no target 'bo' to stop"),
        ("target", Detection2D(id="x" * 65, bbox=detection_of(now, square(0)).bbox), "over 64"),
        ("target_pixel", Point(x=float("nan")), "outside"),
        ("target_point", PointStamped(), "needs the RGB camera's camera_info"),
    ]:
        robot.publish(f"tracker/{topic}", message)
        # Peeked at, since reading empties the capture and can drop a line that is being written.
        robot.until(lambda: b"refused" in os.pread(2, 1 << 20, 0))
        log = [capfd.readouterr().err]
        (line,) = [line for line in "".join(log).splitlines() if "refused" in line]
        assert words in line
    assert robot.show(1) == "tracking"
    assert len(robot.fake.starts) == 1


def test_only_the_target_can_be_set_while_the_node_runs(rig):
    robot = rig(max_coast=1)
    robot.show(0)
    assert robot.fake.settings.max_coast == 1.0
    assert robot.set_parameter("target_box", [10, 20, 16, 12]).successful
    assert started(robot) == (stamp_of(0), square(0))
    assert robot.set_parameter("target_class", 3).successful
    assert "X,Y,W,H" in robot.set_parameter("target_box", "1,2,3").reason
    assert "clean it up first" in robot.set_parameter("modality", "depth").reason
    assert "deactivate it first" in robot.set_parameter("slop", 0.01).reason


def test_a_manager_can_take_the_node_through_its_states(rig):
    robot = rig(autostart=False, target_box=BOX)
    assert not robot.call(Trigger, "stop").success
    assert not any(robot.transition(number=number) for number in (0, 3, 4, 99))
    for modality in ("rgb", "thermal"):
        assert robot.set_parameter("modality", modality).successful
        assert robot.transition("configure")
        assert robot.transition("activate")
        robot.until(lambda: robot.node.count_subscribers("rgb/image") == 1)
        assert robot.fake.settings.modality == modality
        assert robot.transition("deactivate")
        robot.until(lambda: robot.node.count_subscribers("rgb/image") == 0)
        assert robot.transition("cleanup")
    assert robot.transition("shutdown")


@pytest.mark.parametrize(
    ("name", "bad", "good", "words"),
    [
        ("modality", "sonar", "rgb", "modality must be one of"),
        ("threads", 2.5, 2, "threads must be a whole number"),
        ("slop", 7.0, 0.01, "slop must be from 0 to 1"),
    ],
)
def test_a_bad_parameter_is_named_and_can_be_mended(rig, name, bad, good, words):
    robot = rig(**{name: bad})
    assert robot.diagnosis("node", words)[0].level == DiagnosticStatus.ERROR
    assert robot.set_parameter(name, good).successful
    assert robot.transition("configure")


def test_cleaning_up_frees_the_model_and_the_frames(rig):
    models = weakref.WeakSet()

    def load(settings):
        models.add(model := fakes.FakeTracker(settings))
        return model

    robot = rig(load=load, target_box=BOX)
    assert robot.show(0) == "tracking"
    frame = weakref.ref(next(iter(models)).starts[0][0])
    assert robot.transition("deactivate")
    assert robot.transition("cleanup")
    assert (len(models), frame()) == (0, None)


def test_a_model_error_is_one_line(rig, capfd):
    def load(settings):
        raise ModelError("the hub cannot be reached")

    rig(load=load).diagnosis("node", "cannot configure")
    (line,) = [line for line in capfd.readouterr().err.splitlines() if "[INFO]" not in line]
    assert line.endswith("cannot configure: the hub cannot be reached")


@pytest.mark.parametrize(("name", "value"), [("weights", "/absent"), ("device", "cuda:99")])
def test_missing_weights_and_a_missing_gpu_are_named(rig, name, value):
    robot = rig(load=load_tracker, **{name: value})
    assert "Traceback" not in robot.diagnosis("node", value)[0].message
