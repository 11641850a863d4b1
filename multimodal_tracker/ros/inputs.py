"""The node's subscriptions: cameras on one side, the ways to name a target on the other."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from geometry_msgs.msg import Point, PointStamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from vision_msgs.msg import Detection2D, Detection2DArray

from multimodal_tracker.core.choices import Modality
from multimodal_tracker.ros import targets
from multimodal_tracker.ros.pair import Pair
from multimodal_tracker.ros.pairing import Pairer
from multimodal_tracker.ros.settings import QUEUE_LENGTH, NodeSettings, parse_box
from multimodal_tracker.ros.subscription import MatchingSubscription
from multimodal_tracker.sensors.assembly import TransformLookup

_LIVE_DEPTH = 5
_LISTED_CLASSES = 8


class CameraInputs:
    """Subscribes to images and camera info, and releases the images as pairs."""

    def __init__(
        self,
        node: Node,
        settings: NodeSettings,
        modality: Modality,
        camera_info: dict[Modality, Any],
        release: Callable[[Pair], None],
    ) -> None:
        self._clock = node.get_clock()
        self.camera_info = camera_info
        self.pairer = Pairer(settings, release, expects_second=modality is not Modality.RGB)
        self.streams = {Modality.RGB: self.pairer.rgb}
        self.streams.setdefault(modality, self.pairer.second)
        self.images: dict[Modality, MatchingSubscription] = {}
        self.infos: dict[Modality, MatchingSubscription] = {}
        depth = QUEUE_LENGTH if settings.every_frame else _LIVE_DEPTH
        for each in self.streams:
            if each in (Modality.RGB, Modality.DEPTH):
                keep = partial(camera_info.__setitem__, each)
                topic = f"{each}/camera_info"
                self.infos[each] = MatchingSubscription(node, topic, [CameraInfo], keep, 1)
            self.images[each] = MatchingSubscription(
                node, f"{each}/image", [Image, CompressedImage], partial(self._add, each), depth
            )

    def now(self) -> float:
        return self._clock.now().nanoseconds / 1e9

    def poll(self) -> None:
        for subscription in (*self.infos.values(), *self.images.values()):
            subscription.match()
        self.pairer.advance(self.now())

    def close(self) -> None:
        for subscription in (*self.infos.values(), *self.images.values()):
            subscription.close()

    def _add(self, modality: Modality, message: Any) -> None:
        self.pairer.add(self.streams[modality], message, self.now())


class TargetInputs:
    """Turns the target topics and parameters into requests."""

    def __init__(
        self,
        node: Node,
        modality: Modality,
        lookup: TransformLookup,
        request: Callable[[targets.Request], None],
    ) -> None:
        self._node, self._request = node, request
        self._detector: MatchingSubscription | None = None
        self._wanted = ""
        self._classes: set[str] = set()
        self._subscriptions = [
            self._subscribe(Detection2D, "~/target", targets.from_detection),
            self._subscribe(
                Point, "~/target_pixel", partial(targets.from_click, modality=modality)
            ),
            self._subscribe(
                PointStamped, "~/target_point", partial(targets.from_point, lookup=lookup)
            ),
        ]

    def set_box(self, text: str) -> None:
        if (box := parse_box(text)) is not None:
            self._request(targets.from_box(box))

    def set_class(self, name: str) -> None:
        """Subscribe only while a class is wanted: some detectors run only for a subscriber."""

        def on_detections(array: Detection2DArray) -> None:
            self._classes = set(map(targets.class_of, array.detections))
            if (request := targets.from_detector(array, name)) is not None:
                self._request(request)

        self._wanted = name
        if self._detector is not None:
            self._detector.close()
            self._detector = None
        if name:
            self._detector = MatchingSubscription(
                self._node, "detections", [Detection2DArray], on_detections, 1
            )

    def poll(self) -> None:
        if self._detector is not None:
            self._detector.match()

    @property
    def advice(self) -> str:
        """Why there is no target, and how to get one."""
        if self._detector is None:
            topic = self._subscriptions[0].topic_name
            return f"no target; run select_target, set target_box, or publish a box on {topic}"
        seen = ", ".join(map(repr, sorted(self._classes)[:_LISTED_CLASSES])) or "nothing"
        return self._detector.explain("detections_topic") or (
            f"target_class is {self._wanted!r}, but {self._detector.topic} last showed {seen}"
        )

    def close(self) -> None:
        self.set_class("")
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _subscribe(self, kind: Any, topic: str, convert: Callable[[Any], targets.Request]) -> Any:
        return self._node.create_subscription(
            kind, topic, lambda message: self._request(convert(message)), QUEUE_LENGTH
        )
