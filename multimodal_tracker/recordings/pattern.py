"""A scene that costs almost nothing: a textured ball that circles before a textured wall."""

from __future__ import annotations

import math
from typing import Any

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Box, Size
from multimodal_tracker.core.camera import Intrinsics
from multimodal_tracker.core.choices import Modality

LAP_SECONDS = 6.0
# Each stream's dtype, the wall's and the ball's values, and the texture's strength.
_LOOKS = {
    Modality.RGB: (np.uint8, (70, 100, 120), (215, 90, 40), 35),
    Modality.EVENT: (np.uint8, (200, 200, 200), (220, 40, 40), 30),
    Modality.THERMAL: (np.uint16, 29300, 30800, 200),
    Modality.DEPTH: (np.uint16, 4000, 2000, 30),
}


class Pattern:
    """The same scene at any size. Times are in seconds, and depth is in millimetres."""

    def __init__(self, size: Size, streams: tuple[Modality, ...]) -> None:
        self.size, self._side = size, min(size) // 5
        self.camera = Intrinsics(size.width, size.width, size.width / 2, size.height / 2)
        self._disc = np.hypot(*(np.indices((self._side,) * 2) - self._side / 2)) < self._side / 2
        self._layers: dict[Modality, tuple[Array, Array]] = {}
        for stream in streams:
            dtype, wall, ball, strength = _LOOKS[stream]
            self._layers[stream] = (
                _texture(size, 64, wall, strength).astype(dtype),
                _texture(Size(self._side, self._side), 12, ball, strength).astype(dtype),
            )

    def box(self, time: float) -> Box:
        angle, (width, height) = math.tau * time / LAP_SECONDS, self.size
        x, y = width * (0.5 + 0.25 * math.cos(angle)), height * (0.5 + 0.25 * math.sin(angle))
        return Box(*map(round, Box.from_center(x, y, self._side, self._side)))

    def pixels(self, stream: Modality, time: float) -> Array:
        wall, ball = self._layers[stream]
        pixels = wall.copy()
        pixels[self.box(time).slices(self.size)][self._disc] = ball[self._disc]
        return pixels


def _texture(size: Size, cells: int, base: Any, strength: float) -> Array:
    noise = cv2.resize(np.random.default_rng(cells).uniform(-1, 1, (cells, cells)), size)
    return np.add.outer(strength * noise, base)
