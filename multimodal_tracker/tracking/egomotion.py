"""How the camera's own motion moves still things across the image."""

from __future__ import annotations

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Box, Size
from multimodal_tracker.core.camera import transform_points
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.frame import Frame

_GRID = Size(128, 96)
_WINDOW = cv2.createHanningWindow(_GRID, cv2.CV_32F)
# Two unrelated pictures correlate about half as well as this.
_LEAST_RESPONSE = 0.2
_LEAST_DEVIATION = 2.0
_FAR_METRES = 20.0
_PACE_GAIN = 0.1


class EgoMotion:
    """From the camera's poses where frames have them, and else from the shift of the picture."""

    def __init__(self, frame: Frame) -> None:
        self._pose: Array | None = None
        self._pictures: dict[Modality, Array] = {}
        self._pace = self._last_pace = np.zeros(2)
        self.shift(frame, Box(0, 0, 0, 0))

    def jolt(self, frame: Frame, box: Box, metres: float | None, seconds: float) -> Array:
        """The `shift` beyond the camera's usual pace, which is in a target's velocity already."""
        self._last_pace = self.shift(frame, box, metres) / seconds
        return seconds * (self._last_pace - self._pace)

    def settle(self) -> None:
        """The target's velocity has taken in this frame, so the usual pace does too."""
        self._pace = self._pace + _PACE_GAIN * (self._last_pace - self._pace)

    def shift(self, frame: Frame, box: Box, metres: float | None = None) -> Array:
        """(2,) pixels that a still thing in the box, that far off, moved since the last frame."""
        before, earlier = self._pose, self._pictures
        self._pose = None if frame.camera_pose is None else np.array(frame.camera_pose)
        self._pictures = _small_pictures(frame)
        if before is not None and self._pose is not None and frame.intrinsics:
            pixel = np.array([box.center])
            point = frame.intrinsics.back_project(pixel, np.array([metres or _FAR_METRES]))
            point = transform_points(np.linalg.pinv(self._pose) @ before, point)
            shift = (frame.intrinsics.project(point) - pixel)[0] if point[0, 2] > 0 else np.zeros(2)
            return shift.clip(-np.array(frame.size), frame.size)
        for stream, picture in self._pictures.items():
            if stream in earlier:
                cells, response = cv2.phaseCorrelate(earlier[stream], picture)
                if response >= _LEAST_RESPONSE:
                    return np.multiply(cells, frame.size) / _GRID
        return np.zeros(2)


def _small_pictures(frame: Frame) -> dict[Modality, Array]:
    """Of the streams that show something; faded towards their edges, which do not move."""
    pictures = {}
    for stream in (Modality.RGB, Modality.THERMAL):
        if (image := frame.images.get(stream)) is None:
            continue
        twice = cv2.resize(image, (2 * _GRID.width, 2 * _GRID.height))
        grey = twice if twice.ndim == 2 else cv2.cvtColor(twice, cv2.COLOR_RGB2GRAY)
        small = cv2.resize(grey, _GRID).astype(np.float32)
        if small.std() >= _LEAST_DEVIATION:
            pictures[stream] = (small - small.mean()) * _WINDOW
    return pictures
