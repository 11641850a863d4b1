"""One clip's cameras, each with its own faults."""

from __future__ import annotations

import cv2
import numpy as np

from multimodal_tracker import Frame
from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Size, size_of
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.recordings.scene.imperfections import depth_camera


def blotches(rng: np.random.Generator, size: Size, pixels: float) -> Array:
    """Smooth noise from 0 to 1, whose spots are about that wide."""
    cells = [max(round(side / pixels), 2) for side in size[::-1]]
    return cv2.resize(rng.random(cells, np.float32), size, interpolation=cv2.INTER_CUBIC)


class Cameras:
    def __init__(self, rng: np.random.Generator, second: Modality) -> None:
        self._rng, self._second = rng, second
        self._softness, self._grain = rng.uniform(0.3, 1.0, 2) * (1, 5)
        self._contrast = rng.uniform(0.15, 0.5) if rng.random() < 0.2 else rng.uniform(0.7, 1.2)
        self._haze = rng.uniform(0, 200) * max(1 - self._contrast, 0)
        self._saturation = rng.choice((0, 0.5, 1), p=(0.07, 0.23, 0.7))
        self._shake = rng.integers(2, 7) if rng.random() < 0.25 else 1
        self._quality = int(rng.uniform(35, 95))
        self._misalignment = rng.normal(0, rng.choice((0.7, 2, 8), p=(0.5, 0.35, 0.15)), 2)
        self._second_softness, self._holes = rng.uniform((0.5, 0), (1.8, 0.3))
        # Crossover: the target is no warmer than the scene, or even colder.
        self._warmth_gain = rng.choice((1, 0.15, -0.7), p=(0.75, 0.15, 0.1))
        self._is_frozen = rng.random() < 0.04
        self._thermal: Array | None = None

    def shoot(self, image: Array, depth: Array) -> Frame:
        """`image` is (H, W, 4) of colour and warmth, from 0 to 255."""
        rgb = self._colour(cv2.cvtColor(image, cv2.COLOR_RGBA2RGB))
        if self._second == Modality.DEPTH:
            depth = depth_camera(self._shifted(depth, 0.3), self._rng)
            is_hole = blotches(self._rng, size_of(depth), 12) < self._holes
            return Frame(rgb, depth=np.where(is_hole, np.float32(0), depth))
        if self._thermal is None or not self._is_frozen:
            warmth = cv2.GaussianBlur(image[..., 3], (0, 0), self._second_softness)
            warmth = 128 + self._warmth_gain * (self._shifted(warmth, 1) - 128)
            self._thermal = (warmth + 1.5 * self._noise(warmth)).clip(1, 255).astype(np.uint8)
        return Frame(rgb, thermal=self._thermal)

    def _colour(self, rgb: Array) -> Array:
        mixing = self._saturation * np.eye(3) + (1 - self._saturation) / 3
        gain = self._contrast * self._rng.normal(1, 0.04)
        rgb = cv2.transform(cv2.GaussianBlur(rgb, (0, 0), self._softness), gain * mixing)
        rgb = cv2.blur(rgb, self._rng.integers(1, self._shake + 1, 2).tolist())
        rgb += cv2.merge([self._haze + self._grain * self._noise(rgb)] * 3)
        quality = [cv2.IMWRITE_JPEG_QUALITY, self._quality]
        return cv2.imdecode(cv2.imencode(".jpg", rgb.clip(0, 255).astype(np.uint8), quality)[1], 1)

    def _shifted(self, image: Array, share: float) -> Array:
        return np.roll(image, (share * self._misalignment).round().astype(int), (0, 1))

    def _noise(self, like: Array) -> Array:
        return self._rng.standard_normal(like.shape[:2], np.float32)
