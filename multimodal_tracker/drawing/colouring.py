"""Each stream as a picture that people can read."""

from __future__ import annotations

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.cloud import valid_depth

# Fixed, so that a colour means the same distance in every frame.
_NEAR, _FAR = 0.4, 25.0
_GAIN = 0.1

_LEVELS = np.arange(256, dtype=np.uint8).reshape(256, 1)
_HEAT = cv2.applyColorMap(_LEVELS, cv2.COLORMAP_INFERNO)[..., ::-1].copy()
# Black for holes, then red through white to blue: green is kept for the target.
_STOPS = {
    0: (0, 0, 0),
    1: (150, 15, 40),
    60: (240, 125, 80),
    125: (245, 238, 230),
    175: (85, 150, 220),
    255: (25, 28, 95),
}
_DISTANCE = np.dstack(
    [np.interp(_LEVELS, [*_STOPS], channel) for channel in np.array([*_STOPS.values()]).T]
).astype(np.uint8)


class ThermalWindow:
    """The raw counts that span the palette. It moves slowly, so that no flame makes it jump."""

    def __init__(self) -> None:
        self._range: Array | None = None

    def levels(self, thermal: Array) -> Array:
        samples = thermal[::4, ::4]
        samples = samples[samples > 0]  # 0 is outside the thermal camera's view.
        if thermal.dtype == np.uint8 or not len(samples):
            return cv2.convertScaleAbs(thermal)
        now = np.percentile(samples, (0.5, 99.9))
        self._range = now if self._range is None else self._range + _GAIN * (now - self._range)
        low, high = self._range
        gain = 255 / max(high - low, 1)
        return cv2.addWeighted(thermal, gain, thermal, 0, -low * gain, dtype=cv2.CV_8U)


def coloured(image: Array, modality: Modality, window: ThermalWindow | None = None) -> Array:
    """A stream of a `Frame` as a new (H, W, 3) uint8 RGB image. A video keeps one `window`."""
    if modality == Modality.THERMAL:
        return cv2.applyColorMap((window or ThermalWindow()).levels(image), _HEAT)
    if modality == Modality.DEPTH:
        return cv2.applyColorMap(_depth_levels(image), _DISTANCE)
    return image.copy()


def _depth_levels(depth: Array) -> Array:
    """1 to 255 from near to far on a log scale, and 0 in holes."""
    valid = valid_depth(depth)
    ratio = np.where(valid, depth, _NEAR).clip(_NEAR, _FAR) / _NEAR
    levels = 1 + np.log(ratio) * np.float32(254 / np.log(_FAR / _NEAR))
    return levels.astype(np.uint8) * valid
