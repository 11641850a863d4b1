"""Ten thousand broken messages, on every topic that the node reads."""

import math
import random
from array import array

import pytest

pytest.importorskip("rclpy")

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, PointStamped, TransformStamped
from ros import fakes
from ros.fakes import square, stamp_of
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, ObjectHypothesisWithPose

from multimodal_tracker.core.box import Box
from multimodal_tracker.ros.messages import detection_of
from multimodal_tracker.ros.targets import box_of
from multimodal_tracker.sensors.stamps import to_nanoseconds

ROUNDS, MESSAGES_A_ROUND = 50, 100


class Garbage(random.Random):
    """Each method makes a message that cannot be used."""

    def number(self):
        return self.choice([math.nan, math.inf, -math.inf, -1e300, 1e300, -1e6])

    def text(self):
        return "".join(self.choices("/ '{}%s\n\N{SNOWMAN}xq", k=self.choice([0, 1, 9, 300])))

    def header(self):
        sec = self.choice([0, -(2**31), 2**31 - 1, 99, self.randrange(200, 2**31)])
        nanosec = self.choice([0, 2**32 - 1]) if sec != 99 else 0
        return Header(stamp=Time(sec=sec, nanosec=nanosec), frame_id=self.text())

    def raw(self, stream):
        message = fakes.image(stream, 0)
        message.header = self.header()
        field, value = self.choice(
            [
                ("encoding", self.text()),
                ("data", array("B", self.randbytes(self.randrange(len(message.data) - 1)))),
                ("width", self.choice([0, 1000, 2**32 - 1])),
                ("height", self.choice([0, 1000, 2**32 - 1])),
                ("step", self.choice([1, 95, 1000, 2**32 - 1])),
            ]
        )
        setattr(message, field, value)
        return message

    def compressed(self, stream):
        message = fakes.compressed(stream, 0)
        whole = message.data.tobytes()
        kept = whole[: self.randrange(len(whole) // 2)]
        message.header, message.format = self.header(), self.choice([message.format, self.text()])
        message.data = array("B", kept + self.randbytes(self.choice([0, 1, 500])))
        return message

    def camera_info(self):
        info = CameraInfo(header=self.header(), distortion_model=self.text())
        info.k = [self.choice([self.number(), 0.0]) for _ in range(9)]
        info.d = [self.number() for _ in range(self.randrange(15))]
        info.width, info.height, info.binning_x, info.roi.width, info.roi.height = self.choices(
            [0, 1, 96, 2**32 - 1], k=5
        )
        return info

    def target(self):
        values = [10.0, 20.0, 16.0, 12.0]
        values[self.randrange(4)] = self.choice([math.nan, math.inf, -math.inf, -1e6])
        detection = detection_of(self.choice([Header(), self.header()]), Box(*values))
        detection.id, detection.results = self.text(), [ObjectHypothesisWithPose()]
        detection.results[0].hypothesis.class_id = "person"
        return detection

    def transforms(self):
        link = TransformStamped(header=self.header(), child_frame_id=self.text() or "camera")
        link.header.frame_id = "odom"
        link.transform.rotation.w = self.choice([0.0, math.nan])
        return TFMessage(transforms=[link])

    def makers(self, image):
        return {
            "rgb/image": lambda: image("rgb"),
            "depth/image": lambda: image("depth"),
            "rgb/camera_info": self.camera_info,
            "depth/camera_info": self.camera_info,
            "tracker/target": self.target,
            "tracker/target_pixel": lambda: Point(x=self.number(), y=self.number()),
            "tracker/target_point": lambda: PointStamped(point=Point(x=self.number(), z=1.0)),
            "detections": lambda: Detection2DArray(detections=[self.target()]),
            "/tf": self.transforms,
        }


@pytest.mark.parametrize("transport", ["raw", "compressed"])
def test_garbage_neither_ends_the_node_nor_gives_a_box(rig, capfd, monkeypatch, transport):
    monkeypatch.setattr("multimodal_tracker.ros.timeline._MAX_BEHIND_SECONDS", math.inf)
    monkeypatch.setattr("multimodal_tracker.ros.images._BRIDGE", None)  # An old one is slow.
    depths = {f"qos_overrides.~/{each}/image.subscription.depth": 200 for each in ("rgb", "depth")}
    robot = rig(
        modality="depth",
        target_box=str(square(0)),
        target_class="person",
        fixed_frame="odom",
        stream_timeout=0.01,
        **depths,
    )
    robot.listen("detections_3d", "bearing", "debug_image", "cloud")
    garbage = Garbage(transport)
    makers = garbage.makers(getattr(garbage, transport))
    good = {"raw": fakes.image, "compressed": fakes.compressed}[transport]
    for topic, make in makers.items():
        robot.advertise(type(make()), topic)
    sent = 0
    for index in range(ROUNDS + 1):
        for topic in garbage.choices(
            list(makers), [4, 4, *[1] * 7], k=MESSAGES_A_ROUND * (index > 0)
        ):
            robot.publish(topic, makers[topic]())
            sent += topic == "rgb/image"
        for stream in robot.streams:
            robot.publish(f"{stream}/image", good(stream, index))
        assert robot.at("detections", stamp_of(index)).detections

    assert robot.diagnosis("rgb")[1]["received"] == str(sent + ROUNDS + 1)
    assert len(robot.fake.starts) == 1
    for array_ in robot.heard["detections"]:
        index = [stamp_of(i) for i in range(ROUNDS + 1)].index(to_nanoseconds(array_.header.stamp))
        assert all(box_of(each).iou(square(index)) > 0.5 for each in array_.detections)
    assert not any(each.detections for each in robot.heard["detections_3d"])
    assert not robot.heard["bearing"]
    assert "Traceback" not in capfd.readouterr().err
