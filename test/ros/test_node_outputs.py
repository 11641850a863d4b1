"""What the node publishes beside detections."""

import numpy as np
import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import Point, PointStamped
from ros import fakes
from ros.fakes import HEIGHT, WIDTH, square, stamp_of
from ros.rig import LATCHED
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker

from multimodal_tracker.core.box import Box
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.ros import images
from multimodal_tracker.ros.geometry import transform_message
from multimodal_tracker.ros.outputs import message_type
from multimodal_tracker.ros.select_target import Selector
from multimodal_tracker.ros.topics import INPUTS, OUTPUTS, SERVICES, SHARED_OUTPUTS
from multimodal_tracker.sensors.decoding import decode_image

NAMES = {name.removeprefix("~/") for name in OUTPUTS}
BOX = str(square(0))
POSITION = (-0.58, -0.12, 2.0)  # of square(1)
# The camera is 1 m above the origin of odom, and looks along its x.
UPRIGHT = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def xyz(message):
    return pytest.approx((message.x, message.y, message.z), abs=1e-5)


def table(cloud):
    return np.frombuffer(cloud.data, [("xyz", "<f4", 3), ("bgra", "u1", 4)])


def depth_rig(rig, **parameters):
    robot = rig(modality="depth", **parameters)
    robot.listen(*(NAMES - {"status", "detections"}))
    robot.subscribe(TFMessage, "/tf", "tf")
    robot.calibrate()
    return robot


def test_every_output_describes_the_target(rig):
    robot = depth_rig(rig, target_box=BOX)
    robot.show(0)
    robot.show(1)
    heard = {name: robot.at(name, stamp_of(1)) for name in NAMES - {"markers"}}
    assert {message.header.frame_id for message in heard.values()} == {"camera"}

    (detection,) = heard["detections_3d"].detections
    assert xyz(detection.bbox.center.position) == POSITION
    assert xyz(detection.bbox.size) == (0.3, 0.2, 0.1)
    assert xyz(heard["odometry"].pose.pose.position) == POSITION
    assert xyz(heard["bearing"].vector) == tuple(POSITION / np.linalg.norm(POSITION))
    assert decode_image(heard["debug_image"], Modality.RGB).shape == (HEIGHT, 2 * WIDTH, 3)
    mask = decode_image(heard["mask"], Modality.THERMAL)
    assert np.array_equal(mask == 255, fakes.pixels("thermal", 1) > 128)

    points = table(heard["cloud"])
    on_target = points[points["xyz"][:, 2] < 3]
    assert (len(points), len(on_target)) == (24 * 20, 16 * 12)
    assert on_target["xyz"].mean(axis=0) == pytest.approx(POSITION, abs=1e-4)
    assert on_target["bgra"][0, :3].tolist() == fakes.pixels("rgb", 1)[20, 11, ::-1].tolist()

    robot.until(lambda: len(robot.heard["tf"]) == len(robot.heard["markers"]) == 2)
    (transform,) = robot.heard["tf"][-1].transforms
    assert (transform.header, transform.child_frame_id) == (fakes.header(stamp_of(1)), "target")
    assert xyz(transform.transform.translation) == POSITION
    _, box, trail = robot.heard["markers"][-1].markers
    ends = np.array([(each.x, each.y, each.z) for each in box.points])
    lengths = np.linalg.norm(ends[::2] - ends[1::2], axis=1)
    assert sorted(lengths) == pytest.approx([0.1] * 4 + [0.2] * 4 + [0.3] * 4)
    assert xyz(trail.points[1]) == POSITION


@pytest.mark.parametrize("modality", ["thermal", "depth", "event"])
def test_the_reference_names_the_topics_that_the_node_has(rig, modality):
    robot = rig(modality=modality, target_class="person")
    robot.diagnosis("node", "active")
    node = robot.tracker
    actual = {each.topic_name: each.msg_type for each in [*node.subscriptions, *node.publishers]}
    others = {"thermal", "depth", "event"} - {modality}
    listed = {
        node.resolve_topic_name(name): message_type(topic.kind)
        for name, topic in (INPUTS | OUTPUTS | SHARED_OUTPUTS).items()
        if name.split("/")[0] not in others
    }
    assert listed == {name: kind for name, kind in actual.items() if name != "/parameter_events"}
    assert SERVICES.keys() <= {each.srv_name for each in node.services}


def test_a_lost_target_leaves_nothing_behind(rig):
    robot = depth_rig(rig, target_box=BOX)
    robot.show(0)
    assert robot.show(1, visible=False) == "lost"
    assert not robot.at("detections", stamp_of(1)).detections
    assert not robot.at("detections_3d", stamp_of(1)).detections
    assert not any(robot.at("mask", stamp_of(1)).data)
    robot.at("debug_image", stamp_of(1))
    robot.until(lambda: robot.heard["markers"][1:])
    assert [each.action for each in robot.heard["markers"][1].markers] == [Marker.DELETEALL]
    assert [len(robot.heard[name]) for name in ("tf", "odometry", "bearing")] == [1, 1, 1]


def test_while_idle_the_cloud_is_the_whole_scene_thinned(rig):
    robot = depth_rig(rig, cloud_points=400)
    assert robot.show(0) == "idle"
    points = table(robot.at("cloud", stamp_of(0)))["xyz"]
    assert 200 < len(points) <= 400
    assert np.ptp(points[:, 0]) > 3.5

    holes = fakes.image("depth", 1)
    holes.data = bytes(len(holes.data))
    robot.publish("depth/image", holes)
    robot.show(1, streams=["rgb"])
    assert robot.at("cloud", stamp_of(1)).width == 0


def test_odometry_and_picked_points_use_the_fixed_frame(rig):
    robot = depth_rig(rig, fixed_frame="odom")
    robot.show(0)
    robot.diagnosis("tracking", "no transform from 'camera' to fixed_frame 'odom'")
    mount = transform_message(fakes.header(0, "odom"), "camera", (0, 0, 1), UPRIGHT)
    robot.publish("/tf_static", TFMessage(transforms=[mount]), LATCHED)
    robot.diagnosis("tracking")
    robot.show(1)
    point = PointStamped(header=fakes.header(0, "odom"), point=Point(x=2.0, y=0.58, z=1.12))
    robot.publish("tracker/target_point", point)
    odometry = robot.at("odometry", stamp_of(1))
    assert robot.fake.starts[0][1] == pytest.approx(square(1).center)
    assert (odometry.header.frame_id, odometry.child_frame_id) == ("odom", "target")
    assert xyz(odometry.pose.pose.position) == (2.0, 0.58, 1.12)
    assert xyz(odometry.twist.twist.linear) == (0, -0.5, 0)
    assert odometry.pose.covariance[[0, 7, 14]] == pytest.approx([3, 1, 2])
    assert odometry.twist.covariance[[0, 7, 14]] == pytest.approx([6, 4, 5])


def test_poses_come_back_when_a_bag_loops_and_stop_when_tf_does(rig):
    robot = depth_rig(rig, fixed_frame="odom", target_box=BOX)
    for index, height in [(1000, 5.0), (1, 1.0)]:
        mount = transform_message(fakes.header(stamp_of(index), "odom"), "camera", (0, 0, height))
        robot.publish("/tf", TFMessage(transforms=[mount]))
        robot.diagnosis("node")
        robot.diagnosis("node")
        robot.show(index)
        assert robot.at("odometry", stamp_of(index)).pose.pose.position.z == pytest.approx(
            height + 2, abs=0.01
        )
    assert robot.show(10) == "tracking"
    robot.diagnosis("tracking", "no transform from 'camera'")


def test_nothing_is_drawn_for_nobody(rig, monkeypatch):
    drawn = []
    for name in ("debug_image", "mask_image", "cloud"):
        monkeypatch.setattr(images, name, lambda *_, name=name: drawn.append(name))
    robot = rig(modality="depth", target_box=BOX)
    robot.show(0)
    robot.show(1)
    assert not drawn


@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 3)])
def test_images_are_the_same_without_cv_bridge(monkeypatch, shape):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    bridged = images.image_message(fakes.header(1), pixels, "any")
    monkeypatch.setattr(images, "_BRIDGE", None)
    assert images.image_message(fakes.header(1), pixels, "any") == bridged


def test_image_data_is_filled_without_a_check_of_each_byte(monkeypatch):
    """The message copies, and checks, anything but an array("B"); that takes 25 to 70 ms."""
    given = []
    monkeypatch.setattr(images, "_BRIDGE", None)
    monkeypatch.setattr(images.Image, "data", property(fset=lambda _, data: given.append(data)))
    images.image_message(fakes.header(1), np.zeros((4, 4), np.uint8), "mono8")
    assert given[-1].typecode == "B"


def test_a_box_dragged_slowly_on_the_second_panel_starts_on_the_frozen_image(rig):
    robot = rig(modality="thermal")
    selector = Selector(namespace=robot.namespace)
    robot.until(lambda: robot.node.count_subscribers("tracker/debug_image"))
    robot.listen("debug_image")
    for index in (24, 25):  # A second ends between these.
        robot.show(index)
        robot.at("debug_image", stamp_of(index))
    assert selector.freeze().shape == (HEIGHT, 2 * WIDTH, 3)
    for index in range(26, 100):
        robot.show(index)
    selector.send(Box(WIDTH + 35, 20, 16, 12))
    selector.destroy_node()
    ((frame, target),) = robot.until(lambda: robot.fake.starts)
    assert (frame.stamp, target) == (stamp_of(25) / 1e9, square(25))
