"""Clips in which cut-outs cross and hide each other before a real scene, with exact truth."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from multimodal_tracker import Box, Frame
from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Size
from multimodal_tracker.core.choices import Modality
from tools.prompt_data.cutouts import shrunk
from tools.prompt_data.faults import Cameras, blotches
from tools.prompt_data.material import Kind, Material

SIZE = Size(320, 256)
_LEAST_VISIBLE, _LEAST_VISIBLE_AT_FIRST = 0.2, 0.75


class Layer(NamedTuple):
    """Something at one moment: (H, W, 5) pixels, the 2x3 map that places them, and its depth."""

    pose: Array
    placing: Array
    metres: float


Actor = Callable[[int], Layer]


def collage(
    material: Material, rng: np.random.Generator, length: int, second: Modality
) -> tuple[list[Frame], Array]:
    """The frames, and the box of the whole target: NaN where hardly any of it shows."""
    while True:
        scene = _Scene(material, rng, length)
        if scene.draw(0)[3] >= _LEAST_VISIBLE_AT_FIRST:
            break
    cameras, frames, boxes = Cameras(rng, second), [], np.full((length, 4), np.nan)
    for moment in range(length):
        image, depth, box, visible = scene.draw(moment)
        frames.append(cameras.shoot(image, depth))
        if visible >= _LEAST_VISIBLE:
            boxes[moment] = box
    return frames, boxes


class _Scene:
    def __init__(self, material: Material, rng: np.random.Generator, length: int) -> None:
        self._rng, self._length = rng, length
        # How much changes from frame to frame. A slow network sees only every fifth.
        self._pace = math.exp(rng.uniform(-1.6, 0)) * min((10 / length) ** 0.5, 1)
        self._size = math.exp(rng.uniform(math.log(19), math.log(80)))
        self._metres = rng.uniform(1.5, 6)
        self._pan = self._size * self._wander(0.25, 2)
        self._path = rng.uniform(0.3, 0.7, 2) * SIZE + self._size * self._wander(0.4, 2)
        if rng.random() < 0.6:  # Otherwise the camera follows the target.
            self._path += self._pan
        # What is waved about or darts does not move smoothly.
        self._jerk = rng.uniform(0, 0.3) * (rng.random() < 0.2)
        self._backdrop = self._scenery(material.backdrop(rng))

        kind = material.kind(rng)
        self._target = self._actor(kind, self._path, 1.0)
        self._others = [
            self._neighbour(kind if rng.random() < 0.6 else material.kind(rng))
            for _ in range(rng.choice(5, p=[0.15, 0.25, 0.25, 0.2, 0.15]))
        ]
        if rng.random() < 0.3:
            self._others.append(self._screen(material.backdrop(rng)))

    def draw(self, moment: int) -> tuple[Array, Array, Box, float]:
        """Colour and warmth, depth, the target's box and the share of it that shows."""
        backdrop, target = self._backdrop(moment), self._target(moment)
        image = cv2.warpAffine(
            backdrop.pose, backdrop.placing, SIZE, borderMode=cv2.BORDER_REFLECT
        ).astype(np.float32)
        depth = backdrop.metres * (1 + 0.1 * cv2.blur(image[..., 1], (15, 15)) / 255)
        depth *= np.linspace(1.3, 0.85, SIZE.height, dtype=np.float32)[:, None]
        shown, box = np.zeros(SIZE[::-1], np.float32), Box(0, 0, 0, 0)
        layers = [target, *(actor(moment) for actor in self._others)]
        for layer in sorted(layers, key=lambda each: -each.metres):
            opacity = _paste(layer, image, depth)
            shown *= 1 - opacity
            if layer is target:
                shown, box = opacity, Box(*cv2.boundingRect((opacity > 0.4).view(np.uint8)))
        whole = target.pose[..., 4].sum() / 255 * abs(np.linalg.det(target.placing[:, :2]))
        return image, depth, box, 0.0 if min(box[2:]) < 4 else shown.sum() / whole

    def _wander(self, speed: float, axes: int) -> Array:
        """(length, axes) from 0, with a drift and turns."""
        rng, moments = self._rng, np.arange(self._length)[:, None]
        rates, phases = rng.uniform(0.1, 0.7, axes) * self._pace**0.5, rng.uniform(0, 7, axes)
        turns = (np.sin(phases + rates * moments) - np.sin(phases)) / rates
        drift, swing = speed * self._pace * rng.standard_normal((2, axes))
        return 0.5 * drift * moments + 0.7 * swing * turns

    def _scenery(self, picture: Array) -> Actor:
        rng = self._rng
        zoom, mirror = math.exp(rng.uniform(-0.6, 0.6)), rng.choice((-1, 1))
        if rng.random() < 0.4:
            picture = picture[..., [*rng.permutation(3), 3]]
        picture = cv2.convertScaleAbs(picture, None, rng.uniform(0.7, 1.5), rng.uniform(0, 30))
        linear = np.diag([mirror * zoom, zoom])
        middle = rng.uniform(0.25, 0.75, 2) * picture.shape[1::-1]
        metres = self._metres * (1.25 + rng.exponential(0.6))
        shifts = np.divide(SIZE, 2) - linear @ middle + self._pan
        return lambda moment: Layer(picture, np.column_stack([linear, shifts[moment]]), metres)

    def _actor(self, kind: Kind, path: Array, remoteness: float) -> Actor:
        rng, poses = self._rng, kind()
        scale = self._size / remoteness / math.sqrt(poses[0][..., 0].size)
        if scale < 0.7:  # Shrunk first, so that nothing aliases
            poses, scale = [shrunk(pose, 1.3 * scale) for pose in poses], 1 / 1.3
        path = path + self._size * rng.normal(0, self._jerk, path.shape)
        is_rigid = len(poses) == 1
        zooms, stretches = self._wander(0.06, 1), self._wander(0.2 if is_rigid else 0.06, 1)
        turns = self._wander(rng.choice((0.03, 0.3), p=(0.5, 0.5) if is_rigid else (0.85, 0.15)), 1)
        mirror, first = rng.choice((-1, 1)), rng.integers(2 * len(poses))
        cycle, cadence = [*poses, *poses[::-1]], self._pace * rng.uniform(0.7, 2.5)

        def at(moment: int) -> Layer:
            pose = cycle[round(first + cadence * moment) % len(cycle)]
            zoom, stretch = np.exp(np.clip([zooms[moment, 0], stretches[moment, 0]], -0.7, 0.7))
            rotation = cv2.getRotationMatrix2D((0, 0), math.degrees(turns[moment, 0]), scale * zoom)
            linear = rotation[:, :2] * (mirror * stretch, 1)
            shift = path[moment] - linear @ pose.shape[1::-1] / 2
            metres = self._metres * remoteness / math.exp(zooms[moment, 0] / 2)
            return Layer(pose, np.column_stack([linear, shift]), metres)

        return at

    def _neighbour(self, kind: Kind) -> Actor:
        """It comes nearest to the target at some moment, and may then stay beside it."""
        rng = self._rng
        apart = self._wander(rng.choice((0.2, 0.7)), 2) * (1, 0.5)
        apart += rng.normal(0, (0.4, 0.35)) - apart[rng.integers(1, self._length)]
        remoteness = math.exp(rng.uniform(0.03, 0.22) * rng.choice((-1, 1), p=(0.45, 0.55)))
        return self._actor(kind, self._path + self._size * apart, remoteness)

    def _screen(self, picture: Array) -> Actor:
        """A pole, a wall or leaves, which stand still before the target's path."""
        rng = self._rng
        height, width = (self._size * rng.uniform((1, 0.15), (4, 2))).clip(3, 250).astype(int)
        y, x = rng.integers(np.subtract(picture.shape[:2], (height, width)))
        opacity = np.full((height, width), 255.0)
        if rng.random() < 0.5:
            leaves = blotches(rng, Size(width, height), self._size * rng.uniform(0.06, 0.3))
            opacity *= (6 * (leaves - rng.uniform(0.3, 0.6))).clip(0, 1)
        pose = np.dstack([picture[y : y + height, x : x + width], opacity.astype(np.uint8)])
        meeting = rng.integers(self._length // 2, self._length)
        middle = self._path[meeting] + self._size * rng.normal(0, (0.3, 0.7))
        shifts = middle - (width / 2, height / 2) + self._pan - self._pan[meeting]
        metres = self._metres * rng.uniform(0.4, 0.7)
        return lambda moment: Layer(pose, np.column_stack([np.eye(2), shifts[moment]]), metres)


def _paste(layer: Layer, image: Array, depth: Array) -> Array:
    """Draw into the image and the depth, and give the layer's opacity."""
    opacity = cv2.warpAffine(layer.pose[..., 4], layer.placing, SIZE)
    around = Box(*cv2.boundingRect(opacity))
    opacity = opacity / np.float32(255)
    if around.is_empty:
        return opacity
    window, placing = around.slices(SIZE), layer.placing - [(0, 0, around.x), (0, 0, around.y)]
    colours = cv2.warpAffine(
        layer.pose[..., :4], placing, around[2:], borderMode=cv2.BORDER_REFLECT
    )
    image[window] += opacity[window][..., None] * (colours - image[window])
    bulge = 1 - 0.03 * cv2.blur(opacity[window], (9, 9))
    np.copyto(depth[window], layer.metres * bulge, where=opacity[window] > 0.5)
    return opacity
