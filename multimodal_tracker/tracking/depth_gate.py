"""Depth separates the target from what is before and behind it."""

from __future__ import annotations

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array, Mask
from multimodal_tracker.core.box import Box, size_of
from multimodal_tracker.core.cloud import valid_depth

# The slack around the target's depth: noise grows with range, and doubt with time unseen.
_SLACK_METRES = 0.05
_SLACK_SHARE = 0.02
_SLACK_SPEED = 0.6
_SLACK_ACCELERATION = 3.0
_SPEED_GAIN = 0.3
_REACH_GAIN = 0.2
_LONGEST_PREDICTION = 1.0
_LEAST_SAMPLES = 8
_RULED_OUT = np.float32(-30)


class DepthGate:
    """Follows the range of depths that the target fills, and rules out masks beyond it."""

    def __init__(self, side: int) -> None:
        self._side = side
        self._middle: float | None = None
        self._reach = 0.0
        self._speed = 0.0
        self._age = 0.0

    @property
    def distance(self) -> float | None:
        """The depth at which the target's middle is expected, once it has been measured."""
        if self._middle is None:
            return None
        return max(self._middle + self._speed * min(self._age, _LONGEST_PREDICTION), _SLACK_METRES)

    def advance(self, seconds: float) -> None:
        self._age += seconds

    def bias(self, depth: Array | None, region: Box) -> Array | None:
        """(side, side) logits against the region's other depths. Wide holes rule nothing out."""
        if depth is None or self._middle is None:
            return None
        grid = self._sampled(depth, region)
        is_own = self._admits(grid)
        # Depth edges are ragged, holed and a little off colour's, so each side gets a margin.
        return _RULED_OUT * (_grown(valid_depth(grid) & ~is_own) & ~_grown(is_own))

    def correct(self, depth: Array | None, region: Box, mask: Array | None = None) -> None:
        """Take in the region's depths, or those under a mask of 0 and 255 that spans it."""
        if depth is None:
            return
        grid = self._sampled(depth, region)
        is_own = self._admits(grid)
        if mask is not None:
            is_own &= cv2.resize(mask, grid.shape, interpolation=cv2.INTER_AREA) > 127
        depths = grid[is_own]
        if len(depths) < _LEAST_SAMPLES:
            return
        middle, reach = bulk_of(depths)
        if self._middle is not None:
            self._speed += _SPEED_GAIN * ((middle - self._middle) / self._age - self._speed)
            reach = self._reach + _REACH_GAIN * (reach - self._reach)
        self._middle, self._reach, self._age = middle, reach, 0.0

    def _admits(self, depths: Array) -> Mask:
        if (middle := self.distance) is None:
            return valid_depth(depths)
        drift = _SLACK_SPEED * self._age + _SLACK_ACCELERATION * self._age**2 / 2
        slack = _SLACK_METRES + _SLACK_SHARE * middle + drift
        return valid_depth(depths) & (np.abs(depths - middle) <= self._reach + slack)

    def _sampled(self, depth: Array, region: Box) -> Array:
        """Nearest samples: averaging across an edge would invent depths between two surfaces."""
        patch = depth[region.slices(size_of(depth))]
        cells = (np.arange(self._side) + 0.5) / self._side
        return patch[np.ix_(*((cells * length).astype(int) for length in patch.shape))]


def bulk_of(depths: Array) -> tuple[float, float]:
    """An object's middle depth and its reach to either side, unmoved by samples of other things."""
    half = len(depths) // 2
    middle = float(np.partition(depths, half)[half])
    return middle, 3 * float(np.partition(np.abs(depths - middle), half)[half])


def _grown(mask: Mask) -> Mask:
    return cv2.dilate(mask.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
