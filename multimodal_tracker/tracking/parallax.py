"""The shift that is left between RGB and thermal at the target's distance.

One homography aligns two cameras at one distance only. Nearer or farther things are off by tens
of pixels, which is more than the width of many targets.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Box, Size, size_of
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.core.warping import warped
from multimodal_tracker.tracking.sighting import Sighting

_LONGEST_SHIFT = 0.06  # of the image's width
_STEPS = 20  # shifts tried to each side
# A small outline fits somewhere by chance. What is around a small target is about as far away.
_LEAST_CELLS, _MOST_CELLS = 56, 256
_OUTLINE_SHARE = 0.4
_RIM = np.ones((9, 9), np.uint8)
_GAIN = 0.3
# By how much the edges must fit better at each shift, for the calibration to be doubted so far
_DISTANCES = np.hypot(*np.indices((2 * _STEPS + 1,) * 2) - _STEPS)
_DOUBTS = np.interp(_DISTANCES, (0, _STEPS / 2), (0, 0.05))


class Parallax:
    """Slides RGB's edges and the target's outline over thermal, and remembers where they fit."""

    def __init__(self) -> None:
        self._fit: Array | None = None
        self._shift = np.zeros(2)  # in image widths

    def aligned(self, thermal: Array, region: Box) -> Array:
        """The part of the thermal image that shows what RGB has in the region."""
        size = size_of(thermal)
        if not self._shift.any():
            return thermal[region.slices(size)]
        moved = region.shifted(*(self._shift * size.width).round())
        return warped(thermal, moved, Size(int(region.w), int(region.h)), cv2.INTER_NEAREST)

    def observe(self, frame: Frame, in_rgb: Sighting) -> None:
        if frame.thermal is None or frame.rgb is None:
            return
        step = _LONGEST_SHIFT * frame.size.width / _STEPS
        sides = (math.ceil(side / step) + 6 for side in in_rgb.box[2:])
        cells = Size(*(min(max(count, _LEAST_CELLS), _MOST_CELLS) for count in sides))
        wider = Size(*(count + 2 * _STEPS for count in cells))
        around, within = (
            Box.from_center(*in_rgb.box.center, *np.multiply(size, step)) for size in (cells, wider)
        )
        grey = cv2.cvtColor(warped(frame.rgb, around, cells), cv2.COLOR_RGB2GRAY)
        warmth = warped(frame.thermal, within, wider)
        # 0 is outside thermal's view, whose rim would outweigh every true edge of a raw image.
        thermal = _edges(warmth, where=cv2.erode((warmth > 0).view(np.uint8), _RIM))
        of_outline, of_picture = (
            cv2.matchTemplate(thermal, _edges(each), cv2.TM_CCORR_NORMED)
            for each in (in_rgb.part(around, cells), grey)
        )
        fit = of_picture + _OUTLINE_SHARE * (of_outline - of_picture)
        self._fit = fit if self._fit is None else self._fit + _GAIN * (fit - self._fit)
        *_, best = cv2.minMaxLoc(self._fit - _DOUBTS)
        self._shift = np.subtract(best, _STEPS) * _LONGEST_SHIFT / _STEPS


def _edges(image: Array, where: Array | int = 1) -> Array:
    """Gradients with their angles doubled, so that warm on cold matches cold on warm."""
    smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), 0.8)
    dx, dy = (cv2.Sobel(smooth, -1, *order) * where for order in ((1, 0), (0, 1)))
    strength = cv2.magnitude(dx, dy)
    # Strong edges count for little more than clear ones: a hot lamp must not outweigh a person.
    scale = 1 / (strength * (strength + 2 * strength.mean()) + 1e-6)
    return cv2.merge([(dx * dx - dy * dy) * scale, 2 * dx * dy * scale])
