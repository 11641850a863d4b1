"""The target's motion between two images.

Correlation finds the jump, however far, and Lucas-Kanade flow refines it at points on the target.
As in Kalal's Median Flow, the points that find their way back vote on the shift and the scale.
Positions are fractions of the image's width and height, so that its resolution may change.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array, Mask
from multimodal_tracker.core.box import Box, Size, size_of
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.tracking.relay.views import in_pixels, is_repeat, view_of

_POINTS = 64
_CANDIDATES_A_SIDE = 20
_LEAST_POINTS = 5
_LEAST_SUPPORT = 0.1
_CORE_SHARE = 0.7  # Without a mask, the part of a box's sides that is taken for the target
# The search reaches one target's size past the box, and at least this many pixels.
_LEAST_REACH = 24
# The rest are in a view, where that reach is `_REACH` pixels.
_REACH = 48
_WINDOW = 9
_ROUND_TRIP_ERROR = 1.0
_COST_OF_REACH = 0.2  # In correlation: of two look-alikes, the nearer wins.


class Figure(NamedTuple):
    """A box, points (N, 2) on the target, and the share of them that flow could follow here."""

    box: Box
    points: Array
    support: float = 1.0


def figure_of(box: Box, mask: Mask | None, size: Size) -> Figure:
    """Spread points over the mask inside a box, given in pixels. They avoid the background."""
    cells = (np.arange(_CANDIDATES_A_SIDE) + 0.5) / _CANDIDATES_A_SIDE - 0.5
    offsets = np.stack(np.meshgrid(cells, cells), axis=-1).reshape(-1, 2) * box[2:]
    points = box.center + _CORE_SHARE * offsets
    if mask is not None:
        candidates = box.center + offsets
        columns, rows = candidates.astype(int).T
        if (is_own := mask[rows, columns]).sum() >= _LEAST_POINTS:
            points = candidates[is_own]
    chosen = np.linspace(0, len(points) - 1, min(len(points), _POINTS)).astype(int)
    return Figure(Box(*(box / np.tile(size, 2)).tolist()), points[chosen] / size)


def follow(
    before: Array, after: Array, stream: Modality, figure: Figure, guess: Array
) -> Figure | None:
    """The figure in the later image, sought around a guessed shift (2,). None if not found."""
    box = figure.box
    pixels = in_pixels(box, size_of(before))
    reach = max(math.sqrt(pixels.area), max(pixels[2:]) / 3, _LEAST_REACH)
    size = Size(*(round((side / reach + 2) * _REACH) for side in pixels[2:]))
    zoom = np.multiply(size_of(before), _REACH / reach)
    region = Box.from_center(*box.center, *(size / zoom).tolist())
    first = view_of(before, stream, region, size)
    second = view_of(after, stream, region.shifted(*guess), size)
    if first is None or second is None:
        return None
    if is_repeat(before, after, region):  # A frozen camera, if another stream shows motion
        return figure._replace(support=0.0)

    start = (figure.points - region[:2]) * zoom
    end, is_sound = _flow(first, second, (start - 0.5).astype(np.float32))
    if is_sound.sum() < max(_LEAST_POINTS, _LEAST_SUPPORT * len(start)):
        return None
    start, end = start[is_sound], end[is_sound] + 0.5
    scale = float(np.median(_distances(end) / _distances(start)))
    offsets = scale * (figure.points - box.center)
    center = np.median(end / zoom - offsets[is_sound], axis=0) + region[:2] + guess
    moved = Box.from_center(*center.tolist(), scale * box.w, scale * box.h)
    return Figure(moved, center + offsets, float(is_sound.mean()))


def _flow(first: Array, second: Array, start: Array) -> tuple[Array, Mask]:
    """Where the points went, and which of them flow back to where they started."""

    def one_way(source: Array, goal: Array, points: Array, shift: Array) -> tuple[Array, Mask]:
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            source,
            goal,
            points,
            points + shift,
            winSize=(_WINDOW, _WINDOW),
            maxLevel=1,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        return moved, found[:, 0] > 0

    jump = 2 * _jump(cv2.pyrDown(first), cv2.pyrDown(second), start / 2)
    end, has_arrived = one_way(first, second, start, jump)
    back, has_returned = one_way(second, first, end, -jump)
    return end, has_arrived & has_returned & (np.hypot(*(back - start).T) < _ROUND_TRIP_ERROR)


def _jump(first: Array, second: Array, points: Array) -> Array:
    """The shift (2,) that best matches the pixels around the points, in views of half the size."""
    dots = np.zeros_like(first)
    columns, rows = points.round().astype(int).T
    dots[rows, columns] = 1
    mask = cv2.dilate(dots, np.ones((5, 5), np.uint8))
    x, y, w, h = cv2.boundingRect(mask)
    own = np.s_[y : y + h, x : x + w]
    match = cv2.matchTemplate(second, first[own], cv2.TM_CCOEFF_NORMED, mask=mask[own])
    match[~(np.abs(match) <= 1.01)] = 0  # A flat patch divides by nothing.
    down, across = np.indices(match.shape)
    best = (match - _COST_OF_REACH * np.hypot(across - x, down - y) / (_REACH / 2)).argmax()
    return np.array([across.flat[best] - x, down.flat[best] - y], np.float32)


def _distances(points: Array) -> Array:
    """Between every two points."""
    spots = points @ [1, 1j]
    return np.asarray(np.abs(spots - spots[:, None])[np.tri(len(spots), k=-1, dtype=bool)])
