"""Matching blocks of RGB to roughly aligned thermal. Evidence is summed over all the pairs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.sensors.calibration.edges import ImagePair, orientations, resized, scaled_to
from multimodal_tracker.sensors.calibration.fitting import Matches
from multimodal_tracker.sensors.calibration.model import ThermalCalibration
from multimodal_tracker.sensors.pixels import is_inside, pixel_grid, resizing, transformed

_BLOCKS_A_SIDE = 14  # each overlaps half of the next
BLOCKS = (_BLOCKS_A_SIDE - 1) ** 2
_REACH = 6
_LEAST_CORRELATION = 0.12  # for blocks of up to _SMALL_BLOCK pixels; chance gives larger ones less
_SMALL_BLOCK = 44


def match_blocks(pairs: Sequence[ImagePair], guess: ThermalCalibration, side: float) -> Matches:
    """Compare the view that both cameras share, at a resolution of about `side` pixels a side."""
    pixel = max(guess.shared_side, max(guess.rgb_size) / 6) / side
    size = scaled_to(guess.rgb_size, math.sqrt(math.prod(guess.rgb_size)) / pixel)
    to_rgb = resizing(size, guess.rgb_size)
    places = np.nan_to_num(guess.to_thermal(transformed(pixel_grid(size), to_rgb)), nan=-1)
    seen = cv2.erode(is_inside(places, guess.thermal_size).view(np.uint8), np.ones((7, 7)))
    blur = max(pixel / guess.magnification / 2.5, 0.1)
    fields = []
    for thermal, rgb in pairs:
        smooth = cv2.GaussianBlur(thermal, (0, 0), blur)
        warped = cv2.remap(smooth, places, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)
        fields.append((orientations(resized(rgb, size)), orientations(warped) * seen[..., None]))
    padded = [np.pad(thermal, [(_REACH,) * 2] * 2 + [(0, 0)]) for _, thermal in fields]

    step, found = max(round(side / _BLOCKS_A_SIDE), 4), []
    block, wide = 2 * step, 2 * (step + _REACH)
    least = _LEAST_CORRELATION / max(block / _SMALL_BLOCK, 1)
    for x, y in product(*(range(0, length - block + 1, step) for length in size)):
        if seen[y : y + block, x : x + block].mean() < 0.8:
            continue
        rgbs = [rgb[y : y + block, x : x + block] for rgb, _ in fields]
        thermals = [thermal[y : y + wide, x : x + wide] for thermal in padded]
        scores = _correlation(rgbs, thermals)
        if scores.max() > least and (peak := _peak(scores)):
            found.append((x + step - 0.5, y + step - 0.5, *peak[0], *peak[1].ravel()))
    table = np.reshape(found, (-1, 8))
    centres, shifts, firmness = table[:, :2], table[:, 2:4], table[:, 4:].reshape(-1, 2, 2)
    thermal = guess.to_thermal(transformed(centres + shifts, to_rgb))
    return Matches(thermal, transformed(centres, to_rgb), firmness)


def _correlation(blocks: Sequence[Array], surroundings: Sequence[Array]) -> Array:
    """For each shift of the blocks within their surroundings, a score from -1 to 1."""
    total = sum(
        cv2.matchTemplate(around, block, cv2.TM_CCORR)
        for block, around in zip(blocks, surroundings, strict=True)
    )
    inner = [around[_REACH:-_REACH, _REACH:-_REACH] for around in surroundings]
    energies = (sum(cv2.norm(each, cv2.NORM_L2SQR) for each in stack) for stack in (blocks, inner))
    return np.asarray(total / (math.sqrt(math.prod(energies)) + 1e-6))


def _peak(scores: Array) -> tuple[Array, Array] | None:
    """The best shift (2,), and how firm (2, 2) it is in each direction: along an edge, hardly."""
    _, best, _, (x, y) = cv2.minMaxLoc(scores)
    if not (0 < x < 2 * _REACH and 0 < y < 2 * _REACH):
        return None
    (a, up, b), (left, _, right), (c, down, d) = scores[y - 1 : y + 2, x - 1 : x + 2]
    twist = (b + c - a - d) / 4
    curvature = np.array([[2 * best - left - right, twist], [twist, 2 * best - up - down]])
    values, axes = np.linalg.eigh(curvature)
    values = values.clip(values[1] / 100 + 1e-6)
    offset = axes @ (axes.T @ (right - left, down - up) / 2 / values)
    firmness = axes * np.sqrt(values / values[1]) @ axes.T
    return np.array([x, y]) - _REACH + offset.clip(-1, 1), firmness
