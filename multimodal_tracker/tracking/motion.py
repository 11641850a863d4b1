"""Where the target should be in the image, how large, and the region to search for it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from multimodal_tracker.core.arrays import Array, Mask
from multimodal_tracker.core.box import Box, Size
from multimodal_tracker.core.frame import NOMINAL_PERIOD

# The shares of each measurement that the shape and the velocity take in.
_SHAPE_GAIN, _SURE_SHAPE_GAIN = 0.1, 0.3
_VELOCITY_GAIN = 0.1
_MOST_FRAMES_WORTH = 6
_DOUBTED_SHARE = 0.5
_SWOLLEN_PULL = 0.2
# A mask of the usual area with this score is surely the target, and is followed more quickly.
_CLEAR_SCORE = 0.8
_CLEAR_GAIN = 0.4
_OUTDATED_FIT = 0.5
# In the target's own sizes. A longer jump is a mask that slipped, or a jolt, and is not speed.
_LONGEST_SURPRISE = 0.2
# How near a hint draws the prediction. A mask with a lower score may be partly hidden.
_STEERING_SLACK, _HIDDEN_SLACK = 0.1, 0.5
UNHIDDEN_SCORE = 0.75
# A mask's area changes little as a body bends, and quickly when it is hidden or meets another.
_AREA_RATE = 0.3  # e-foldings a second
_ZOOM_RATE = 0.8
_MOST_SWELLING, _LEAST_MERGED_BOX = 1.25, 1.15
_LEAST_INSIDE = 0.65
_FULL_FIT = 0.8

_EDGE_SHARE = 0.03  # In its own sizes, how short of the edge a cut mask may stop
_LEAST_REGION = 32
_REGION_ELONGATION = 0.25


class Measurement(NamedTuple):
    """A mask's box, its area in pixels, and its score."""

    box: Box
    area: float
    score: float


class BoxMotion:
    """A box with a smoothed velocity and size, and the area of the mask inside it.

    Every method takes the seconds since the last measurement.
    """

    def __init__(self, box: Box, mask_area: float) -> None:
        self._box = box
        self._mask_area, self._score = mask_area, 1.0
        self._velocity = np.zeros(2)

    @property
    def mask_area(self) -> float:
        return self._mask_area

    def predict(self, seconds: float) -> Box:
        return self._box.shifted(*(seconds * self._velocity).tolist())

    def steer(self, towards: Box, seconds: float) -> None:
        """Draw the prediction near to a box that was found by other means.

        Not onto it: flow creeps off with an occluder, which a steady velocity passes behind.
        """
        predicted = self.predict(seconds)
        offset = np.subtract(towards.center, predicted.center)
        share = _STEERING_SLACK if self._score >= UNHIDDEN_SCORE else _HIDDEN_SLACK
        slack = share * np.array([predicted.w, predicted.h])
        offset -= offset.clip(-slack, slack)
        # `correct` will not see this part of the surprise, so the velocity learns it here.
        self._velocity += _CLEAR_GAIN * offset / seconds
        self._box = self._box.shifted(*((1 - _CLEAR_GAIN) * offset).tolist())

    def shift(self, pixels: Array) -> None:
        """Move with the whole scene. That is no part of the velocity."""
        self._box = self._box.shifted(*pixels.tolist())

    def halt(self) -> None:
        self._velocity = np.zeros(2)

    def is_pure(self, seen: Measurement, seconds: float) -> bool:
        """Whether a measurement looks like the target, or a part of it, and nothing else."""
        moved, usual_area = self._moved_to(seen.box, seconds)
        inside = moved.intersection(seen.box).area / seen.box.area
        return inside >= _LEAST_INSIDE and seen.area < _MOST_SWELLING * usual_area

    def is_clear(self, seen: Measurement, seconds: float) -> bool:
        """Whether a mask scores high or has its usual area, so that it needs no second opinion."""
        swelling = seen.area / self._moved_to(seen.box, seconds)[1]
        return seen.score >= _CLEAR_SCORE or _is_usual(swelling)

    def correct(self, seen: Measurement, seconds: float) -> Box:
        """Take in a measurement, and give the best box for its frame."""
        moved, self._mask_area = self._moved_to(seen.box, seconds)
        swelling = seen.area / self._mask_area
        is_usual = _is_usual(swelling)
        is_swollen = swelling >= _MOST_SWELLING
        # It may be leaving with the neighbour, unless its box has no room for one.
        if is_swollen and seen.box.area > _LEAST_MERGED_BOX * moved.area:
            moved = between(self.predict(seconds), moved, _SWOLLEN_PULL)
        fit = moved.iou(seen.box)
        is_sure = seen.score >= _CLEAR_SCORE and not is_swollen
        is_clear = is_sure and is_usual
        if is_clear and fit < _OUTDATED_FIT:  # The target has turned or bent.
            weight, shape_gain = 1.0, _CLEAR_GAIN
        else:
            weight = fit * (1 if is_usual else _DOUBTED_SHARE)
            shape_gain = weight * (_SURE_SHAPE_GAIN if is_sure else _SHAPE_GAIN)
        smoothed = between(moved, seen.box, shape_gain)

        limit = _LONGEST_SURPRISE * np.array([smoothed.w, smoothed.h])
        surprise = np.subtract(smoothed.center, self.predict(seconds).center).clip(-limit, limit)
        # A slow network measures seldom, so each measurement stands for the frames that it missed.
        gain = 1 - (1 - _VELOCITY_GAIN) ** min(seconds / NOMINAL_PERIOD, _MOST_FRAMES_WORTH)
        self._velocity += weight * gain * surprise / seconds
        self._box, self._score = smoothed, seen.score
        self._mask_area *= (
            swelling**_CLEAR_GAIN if is_clear else _limited(swelling, _AREA_RATE * seconds)
        )
        share = 1.0 if is_usual else min(fit / _FULL_FIT, 1) ** 2
        return between(smoothed, seen.box, share)

    def rescale(self, old: Size, new: Size) -> None:
        """Follow a change of the camera's resolution."""
        scale = np.divide(new, old)
        self._box = self._box.rescaled(old, new)
        self._mask_area *= float(scale.prod())
        self._velocity *= scale

    def _moved_to(self, box: Box, seconds: float) -> tuple[Box, float]:
        """The predicted box and mask area, shifted and scaled as far as `box`'s edges agree.

        An occluder or a swallowed neighbour moves some edges of a mask. Motion across the image
        moves both edges of an axis one way, and motion in depth moves all four in or out.
        """
        predicted = self.predict(seconds)
        first, last = np.subtract(box.corners, predicted.corners).reshape(2, 2)
        size = np.array([predicted.w, predicted.h])
        shift = [_agreed(edges) for edges in zip(first, last, strict=True)]
        scale = _limited(1 + 2 * _agreed([*(-first / size), *(last / size)]), _ZOOM_RATE * seconds)
        moved = Box.from_center(*predicted.shifted(*shift).center, *(scale * size).tolist())
        return moved, scale**2 * self._mask_area


def _is_usual(swelling: float) -> bool:
    return 1 / _MOST_SWELLING < swelling < _MOST_SWELLING


def _agreed(changes: Sequence[float]) -> float:
    """The smallest of the changes if they share a sign, else 0."""
    return float(np.clip(0, min(changes), max(changes)))


def _limited(ratio: float, e_foldings: float) -> float:
    return min(max(ratio, math.exp(-e_foldings)), math.exp(e_foldings))


def between(start: Box, end: Box, share: float) -> Box:
    return Box(*(a + share * (b - a) for a, b in zip(start, end, strict=True)))


def edges_reached(box: Box, view: Box, margin: float) -> Mask:
    """(2, 2): whether the box is within `margin` of the view's left and top, right and bottom."""
    return np.subtract(box.corners, view.corners).reshape(2, 2) * [[1], [-1]] < margin


def uncut(box: Box, like: Box, view: Box) -> Box:
    """Where the view's edge cuts the box, it goes on beyond it to the size that it had."""
    lacking = np.subtract(like[2:], box[2:]).clip(0)
    is_cut = edges_reached(box, view, _EDGE_SHARE * math.sqrt(like.area) + 1)
    beyond = lacking * is_cut / is_cut.sum(0).clip(1) * [[-1], [1]]
    if not beyond.any():
        return box
    return Box.from_corners(*(box.corners + beyond.ravel()).tolist())


def search_region(box: Box, factor: float, size: Size) -> Box:
    """Whole pixels around the box, with `factor` squared times its area.

    The region leans towards the box's shape, and slides and shrinks to stay inside the image, so
    that none of the network's few pixels go to padding.
    """
    mean_side = math.sqrt(box.area)

    def span(center: float, length: float, limit: int) -> tuple[int, int]:
        wanted = factor * mean_side * (length / mean_side) ** _REGION_ELONGATION
        side = min(round(max(wanted, 1.5 * length, _LEAST_REGION)), limit)
        return min(max(round(center - side / 2), 0), limit - side), side

    x, w = span(box.center[0], box.w, size.width)
    y, h = span(box.center[1], box.h, size.height)
    return Box(x, y, w, h)
