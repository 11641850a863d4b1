"""A target's colours: a cheap clue to where it may be, and a check on what the network finds."""

from __future__ import annotations

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Box, Size, size_of
from multimodal_tracker.core.warping import warped
from multimodal_tracker.tracking.sighting import Sighting

_SAMPLES = Size(32, 32)
# Lightness, which the lighting changes most, is counted more coarsely than hue.
_HUES, _LEVELS = 32, 4
_LEVEL_BLUR = cv2.GaussianBlur(np.eye(_LEVELS, dtype=np.float32), (3, 1), 0.6)
_GAIN = 0.1


class Palette:
    """A histogram of the colours under the target's masks."""

    def __init__(self) -> None:
        self._shares: Array | None = None

    def learn(self, rgb: Array, sighting: Sighting) -> None:
        shares = _shares_under(rgb, sighting)
        known = shares if self._shares is None else self._shares
        self._shares = known + _GAIN * (shares - known)

    def likeness(self, rgb: Array, sighting: Sighting) -> float:
        """From 0 to 1: the Bhattacharyya coefficient; 1 if no colours are known."""
        if self._shares is None:
            return 1.0
        return float(np.sqrt(self._shares * _shares_under(rgb, sighting)).sum())

    def chances(self, rgb: Array, size: Size) -> Array:
        """A map of that size, from 0 to 1: how far each colour is the target's own."""
        if self._shares is None:
            return np.zeros(size[::-1], np.float32)
        bins = _bins(warped(rgb, Box(0, 0, *size_of(rgb)), size))
        return (self._shares / (self._shares + 4 * _shares(bins) + 1e-6))[bins]


def _shares_under(rgb: Array, sighting: Sighting) -> Array:
    inside = sighting.part(sighting.box, _SAMPLES) > 127
    return _shares(_bins(warped(rgb, sighting.box, _SAMPLES))[inside])


def _bins(rgb: Array) -> Array:
    lightness, red, blue = np.moveaxis(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb), -1, 0).astype(int)
    return (red * _HUES // 256 * _HUES + blue * _HUES // 256) * _LEVELS + lightness * _LEVELS // 256


def _shares(bins: Array) -> Array:
    counts = np.bincount(bins.ravel(), minlength=_HUES * _HUES * _LEVELS).astype(np.float32)
    # Smoothed, so that a colour at the edge of a bin counts in its neighbours too.
    counts = cv2.GaussianBlur(counts.reshape(_HUES, _HUES, _LEVELS), (3, 3), 0.5) @ _LEVEL_BLUR
    return counts.ravel() / max(counts.sum(), 1)
