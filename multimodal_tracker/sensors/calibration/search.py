"""A first guess at the alignment, from trying every scale, rotation and shift on small images."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Size, size_of
from multimodal_tracker.sensors.calibration.edges import ImagePair, orientations, resized, scaled_to
from multimodal_tracker.sensors.pixels import resizing, transformed

_SEARCH_SIDE = 96
_SEARCH_PAIRS = 3
_VIEW_RATIOS = np.geomspace(1 / 3.2, 2.2, 45)  # the side of thermal's view over that of RGB's
_DEGREES = range(-12, 13, 4)
# A camera may be mirrored or upside down. Unless that is tried, a symmetric scene fits wrongly.
_FLIPS = tuple(product((1, -1), repeat=2))


def rough_homographies(pairs: Sequence[ImagePair]) -> Iterator[Array]:
    """Similarities (3, 3) from thermal to RGB pixels: the likeliest first, and no two alike."""
    pairs = pairs[:: math.ceil(len(pairs) / _SEARCH_PAIRS)]
    found = [each for ratio in _VIEW_RATIOS for each in _best_shifts(pairs, ratio)]
    corners = np.array([*product(*((0.0, side) for side in size_of(pairs[0].thermal)))])
    tried: list[Array] = []
    for _, homography in sorted(found, key=lambda each: -each[0]):
        view = transformed(corners, homography)
        if all(np.abs(view - other).max() > np.ptp(view) / 10 for other in tried):
            tried.append(view)
            yield homography


def _best_shifts(pairs: Sequence[ImagePair], ratio: float) -> Iterator[tuple[float, Array]]:
    """For each flip and turn: how far the best shift stands out, and its homography."""
    thermal_size, rgb_size = map(size_of, pairs[0])
    side = _SEARCH_SIDE / (max(ratio, 0.5) if ratio < 1 else math.sqrt(ratio))
    rgb_small, small = scaled_to(rgb_size, side), scaled_to(thermal_size, side * ratio)
    # Padded, so that the correlation barely wraps around at shifts that leave much overlap.
    sides = np.maximum(rgb_small, small) + np.minimum(rgb_small, small) // 3
    canvas = Size(*map(cv2.getOptimalDFTSize, sides.tolist()))
    lowest = np.subtract(rgb_small, small) // 2 - np.array(canvas) // 2
    rgbs = [_spectrum(orientations(resized(each.rgb, rgb_small)), canvas) for each in pairs]
    thermals = [resized(each.thermal, small) for each in pairs]
    centre = (np.array(small) - 1) / 2
    for x, y in _FLIPS:
        flip = np.array([[x, 0, (1 - x) * centre[0]], [0, y, (1 - y) * centre[1]], [0, 0, 1]])
        fields = [orientations(each[::y, ::x]) for each in thermals]
        for degrees in _DEGREES:
            turn = cv2.getRotationMatrix2D(centre.tolist(), degrees, 1)
            spectra = (_spectrum(cv2.warpAffine(each, turn, small), canvas) for each in fields)
            total = np.sum([*map(partial(cv2.mulSpectrums, flags=0, conjB=True), rgbs, spectra)], 0)
            # Turning a picture also turns its orientations, whose angles are doubled.
            phase = math.radians(2 * degrees)
            scores = cv2.transform(cv2.idft(total), np.array([[math.cos(phase), -math.sin(phase)]]))
            _, peak, _, place = cv2.minMaxLoc(scores)
            turn[:, 2] += (place - lowest) % canvas + lowest
            shrunk = np.vstack([turn, [0, 0, 1]]) @ flip @ resizing(thermal_size, small)
            yield peak / float(scores.std() + 1e-9), resizing(rgb_small, rgb_size) @ shrunk


def _spectrum(field: Array, canvas: Size) -> Array:
    below, right = canvas.height - field.shape[0], canvas.width - field.shape[1]
    return cv2.dft(cv2.copyMakeBorder(field, 0, below, 0, right, cv2.BORDER_CONSTANT))
