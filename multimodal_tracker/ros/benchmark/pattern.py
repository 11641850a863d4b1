"""The circling ball as a camera's messages."""

from __future__ import annotations

from typing import Any

from sensor_msgs.msg import CameraInfo

from multimodal_tracker.core.choices import Modality
from multimodal_tracker.recordings.pattern import Pattern
from multimodal_tracker.ros.images import image_message

_ENCODINGS = {Modality.THERMAL: "mono16", Modality.DEPTH: "16UC1"}


class PatternCamera(Pattern):
    def image(self, stream: Modality, time: float, header: Any) -> Any:
        return image_message(header, self.pixels(stream, time), _ENCODINGS.get(stream, "rgb8"))

    def camera_info(self, header: Any) -> CameraInfo:
        width, height = self.size
        return CameraInfo(header=header, width=width, height=height, k=self.camera.matrix.ravel())
