"""The target's motion between two images.

A coarse search finds the jump, and Lucas-Kanade flow refines it at points on the target. As in
Kalal's Median Flow, the points that find their way back vote on the shift, scale and turn.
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
from multimodal_tracker.tracking.relay.jump import find_jump
from multimodal_tracker.tracking.relay.views import in_pixels, view_of

_POINTS = 64
_CANDIDATES_A_SIDE = 20
_LEAST_POINTS = 5
_LEAST_SUPPORT = 0.1
_LEAST_JUMP_SCORE = 0.4
_CORE_SHARE = 0.7  # Without a mask, the part of a box's sides that is taken for the target
# The search reaches one target's size past the box, and at least this many pixels.
_LEAST_REACH = 24
# The rest are in a view, where that reach is `_REACH` pixels.
_REACH = 48
_WINDOW = 9
_ROUND_TRIP_ERROR = 1.0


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
    if _is_repeat(before, after, pixels):  # A frozen camera, if another stream shows motion
        return figure._replace(support=0.0)

    start = (figure.points - region[:2]) * zoom
    jump, score = find_jump(first, second, start)
    end, is_sound = _flow(first, second, start, jump)
    if is_sound.sum() >= max(_LEAST_POINTS, _LEAST_SUPPORT * len(start)):
        end = _as_one_body(start, end, is_sound)
    elif score >= _LEAST_JUMP_SCORE:
        end = start + jump
    else:
        return None
    points = end / zoom + region[:2] + guess
    # Each side of the box moves with the point nearest to it.
    moved = Box.from_corners(*(box.corners + _bounds(points) - _bounds(figure.points)).tolist())
    return Figure(moved, points, float(is_sound.mean()))


def _is_repeat(before: Array, after: Array, box: Box) -> bool:
    """Whether not even the noise has changed along the row and column through a box's middle."""
    x, y = np.clip(box.center, 0, np.subtract(size_of(before), 1)).astype(int)
    return before.shape == after.shape and all(
        np.array_equal(before[line], after[line], equal_nan=True) for line in (y, np.s_[:, x])
    )


def _flow(first: Array, second: Array, start: Array, jump: Array) -> tuple[Array, Mask]:
    """Where the points went, and which of them flow back to where they started."""

    def one_way(source: Array, goal: Array, points: Array, shift: Array) -> tuple[Array, Mask]:
        centres = (points - 0.5).astype(np.float32)  # OpenCV's pixels are centred on integers.
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            source,
            goal,
            centres,
            centres + shift,
            winSize=(_WINDOW, _WINDOW),
            maxLevel=1,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        return moved + 0.5, found[:, 0] > 0

    if first.ndim == 3:
        first, second = (cv2.cvtColor(view, cv2.COLOR_RGB2GRAY) for view in (first, second))
    end, has_arrived = one_way(first, second, start, jump)
    back, has_returned = one_way(second, first, end, -jump)
    return end, has_arrived & has_returned & (np.hypot(*(back - start).T) < _ROUND_TRIP_ERROR)


def _as_one_body(start: Array, end: Array, is_sound: Mask) -> Array:
    """Every point, moved by the median similarity of the sound ones. Points are complex here."""
    points = start @ [1, 1j]
    old, new = points[is_sound], end[is_sound] @ [1, 1j]
    one, other = np.triu_indices(len(old), 1)
    ratios = (new[one] - new[other]) / (old[one] - old[other])
    turn = np.median(np.abs(ratios)) * np.exp(1j * np.median(np.angle(ratios)))
    shifts, turned = new - turn * old, turn * points
    return np.column_stack(
        [turned.real + np.median(shifts.real), turned.imag + np.median(shifts.imag)]
    )


def _bounds(points: Array) -> Array:
    return np.concatenate([points.min(axis=0), points.max(axis=0)])
