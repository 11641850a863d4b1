"""Playing a bag to the tracker's default topics, with its clock."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from tf2_msgs.msg import TFMessage

from multimodal_tracker.recordings.bag import BagRecording
from multimodal_tracker.recordings.bag_types import IMAGE, TRANSFORMS, ros2_types
from multimodal_tracker.ros.geometry import time_message
from multimodal_tracker.ros.running import Spinner
from multimodal_tracker.sensors.camera_info import is_rectified
from multimodal_tracker.sensors.stamps import NANOSECONDS, to_nanoseconds

_QUEUED = QoSProfile(depth=100)
_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Player:
    """Unlike `ros2 bag play`, it reads ROS 1 bags too, and lets its caller hold it back.

    Attributes:
        now: The simulated time, in nanoseconds.
    """

    def __init__(self, node: Node, spinner: Spinner, recording: BagRecording) -> None:
        self.now = 0
        self._spinner, self._bag, self._topics = spinner, recording.bag, recording.topics
        self._due = 0.0
        self._clock = node.create_publisher(Clock, "/clock", 1)
        self._publishers: dict[str, Any] = {}
        self._rectified = set()
        for modality, topic in self._topics.images.items():
            kind = Image if self._bag.types[topic] == IMAGE else CompressedImage
            self._publishers[topic] = node.create_publisher(kind, f"{modality}/image", _QUEUED)
        for modality, topic in self._topics.camera_info.items():
            if topic not in self._publishers:
                name = f"{modality}/camera_info"
                self._publishers[topic] = node.create_publisher(CameraInfo, name, _LATCHED)
            if is_rectified(self._topics.images[modality]):
                self._rectified.add(topic)
        static = []
        for topic in self._bag.topics_of(TRANSFORMS, "tf/msg/tfMessage"):
            name, qos = (
                ("/tf_static", _LATCHED) if topic.endswith("tf_static") else ("/tf", _QUEUED)
            )
            self._publishers[topic] = node.create_publisher(TFMessage, name, qos)
            static += [topic] * (qos is _LATCHED)
        # What describes the cameras may have been recorded after their first images.
        firsts = [next(self._read([topic])) for topic in self._topics.camera_info.values()]
        for topic, _, message in (*firsts, *self._read(static)):
            self._publishers[topic].publish(message)

    def is_heard(self) -> bool:
        return all(each.get_subscription_count() for each in self._publishers.values())

    def play(self, stamp_offset: int) -> Iterator[int]:
        """Publish in real time. Before each image, yield its stamp; time stops meanwhile."""
        offsets = dict(zip(self._topics.images.values(), (0, stamp_offset), strict=False))
        for topic, recorded, message in self._read(list(self._publishers)):
            self.advance_to(recorded)
            if topic in offsets:
                paused = time.monotonic()
                yield to_nanoseconds(message.header.stamp) + offsets[topic]
                self._due += time.monotonic() - paused
            self._publishers[topic].publish(message)

    def advance_to(self, now: int) -> None:
        self._due = self._due + (now - self.now) / NANOSECONDS if self.now else time.monotonic()
        self._spinner.until(lambda: False, self._due - time.monotonic())
        self.now = now
        self._clock.publish(Clock(clock=time_message(now)))

    def _read(self, topics: list[str]) -> Iterator[tuple[str, int, Any]]:
        for topic, recorded, data in self._bag.raw_messages(topics):
            kind = self._publishers[topic].msg_type
            if self._bag.is_ros1:
                name = TRANSFORMS if kind is TFMessage else self._bag.types[topic]
                data = ros2_types().ros1_to_cdr(data, name)
            message = deserialize_message(bytes(data), kind)
            if kind is not TFMessage and not to_nanoseconds(message.header.stamp):
                message.header.stamp = time_message(recorded)  # as the bag reader does
            if topic in self._rectified and message.p[0] > 0:
                # The node would tell this from the image topic's name, which is lost here.
                message.k, message.d = message.p.reshape(3, 4)[:, :3].ravel(), []
            yield topic, recorded, message
