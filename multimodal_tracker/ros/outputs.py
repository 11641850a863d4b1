"""The node's publishers."""

from __future__ import annotations

import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos_overriding_options import QoSOverridingOptions
from tf2_ros import StaticTransformBroadcaster, TransformBroadcaster

from multimodal_tracker.core.choices import Modality
from multimodal_tracker.drawing.colouring import ThermalWindow
from multimodal_tracker.ros import images, messages
from multimodal_tracker.ros.geometry import transform_message
from multimodal_tracker.ros.markers import Trails, markers
from multimodal_tracker.ros.result import Identity, Result
from multimodal_tracker.ros.settings import NodeSettings
from multimodal_tracker.ros.topics import OUTPUTS

# The columns are forward, left and up, in the optical frame's axes.
_UPRIGHT = np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]])
_PICTURE_PERIOD_WHILE_BEHIND = 0.2


def message_type(kind: str) -> Any:
    package, name = kind.split("/")
    return getattr(import_module(f"{package}.msg"), name)


class Publishers:
    """They last as long as the node, so that subscribers stay matched through its transitions."""

    def __init__(self, node: Node) -> None:
        overridable = QoSOverridingOptions.with_default_policies()
        self.topics = {
            name.removeprefix("~/"): node.create_publisher(
                message_type(topic.kind), name, topic.depth, qos_overriding_options=overridable
            )
            for name, topic in OUTPUTS.items()
        }
        self.tf = TransformBroadcaster(node)
        self.static_tf = StaticTransformBroadcaster(node)


class Outputs:
    """Publishes each result, building only the messages that someone listens to."""

    def __init__(self, publishers: Publishers, settings: NodeSettings, modality: Modality) -> None:
        self._publishers, self._settings, self._modality = publishers, settings, modality
        self._trails = Trails(settings.trail_length)
        self._window = ThermalWindow()
        self._camera_frame = ""
        self._pictured = 0.0

    def publish(self, result: Result) -> None:
        """What a robot steers by."""
        topics = self._publishers.topics
        motions = messages.motions_in(self._settings.fixed_frame, result)
        self._trails.extend(result, motions)
        if self._modality is Modality.DEPTH and self._settings.target_frame:
            self._broadcast(result, motions)
        topics["detections"].publish(messages.detections_2d(result))
        self._offer("detections_3d", messages.detections_3d, result)
        for target, motion in motions.items():
            frame = target.frame(self._settings.target_frame)
            self._offer("odometry", messages.odometry, motion, frame)
        self._offer("bearing", messages.bearing, result)
        topics["status"].publish(messages.status(result))

    def picture(self, result: Result) -> None:
        """What a person looks at. It gives way to the boxes of frames that are waiting."""
        if result.is_behind and time.monotonic() - self._pictured < _PICTURE_PERIOD_WHILE_BEHIND:
            return
        self._offer("markers", markers, result, self._trails)
        self._offer("mask", images.mask_image, result)
        self._offer("cloud", images.cloud, result, self._settings.cloud_points)
        self._offer("debug_image", images.debug_image, result, self._modality, self._window)
        self._pictured = time.monotonic()

    def _offer(self, name: str, build: Callable[..., Any], *arguments: Any) -> None:
        publisher = self._publishers.topics[name]
        if publisher.get_subscription_count() and (message := build(*arguments)) is not None:
            publisher.publish(message)

    def _broadcast(self, result: Result, motions: dict[Identity, messages.Motion]) -> None:
        header, child = result.view.header, self._settings.target_frame
        if header.frame_id and header.frame_id != self._camera_frame:
            # RViz needs a fixed frame, and our configuration cannot know the camera's name.
            self._camera_frame = header.frame_id
            upright = transform_message(header, f"{child}_camera", (0, 0, 0), _UPRIGHT)
            self._publishers.static_tf.sendTransform(upright)
        if transforms := [
            transform_message(motion.header, target.frame(child), motion.position)
            for target, motion in motions.items()
            if motion.header.frame_id
        ]:
            self._publishers.tf.sendTransform(transforms)
