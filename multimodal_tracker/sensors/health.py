"""Noticing images that arrive on time but show nothing new."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from multimodal_tracker.core.arrays import Array

# Over two periods of a 9 Hz camera, whose driver may repeat each picture to fill 30 or 60 Hz.
_FROZEN_SECONDS = 0.25
_TELEMETRY_ROWS = 4  # at the top or the bottom; their counters run on through a freeze
_BLACK_LEVEL = 12


def is_black(rgb: Array) -> bool:
    return bool(rgb[::8, ::8].max() < _BLACK_LEVEL)


class _Still(NamedTuple):
    """A picture, and the stamp since which it has not changed."""

    picture: Array
    since: float


class FreezeWatch:
    """Thermal is frozen while it repeats bit for bit, which a live sensor's noise never does.

    Where RGB repeats too, the source has no noise and the scene is still, as in a simulator.
    Frames may be skipped: only their stamps count.

    Attributes:
        is_sure: Whether earlier frames than those seen could not have changed the last answer.
    """

    def __init__(self) -> None:
        self.is_sure = False
        self._thermal: _Still | None = None
        self._rgb: _Still | None = None

    def is_frozen(self, thermal: Array, rgb: Array | None, stamp: float) -> bool:
        before, long_ago = self._thermal, stamp - _FROZEN_SECONDS
        rows = min(_TELEMETRY_ROWS, len(thermal) // 4)
        self._thermal = still = _updated(before, thermal[rows : len(thermal) - rows], stamp)
        if rgb is None or is_black(rgb):
            self._rgb = scene = None
        else:
            self._rgb = scene = _updated(self._rgb, rgb[::8, ::8], stamp)
        repeats = still.since < long_ago
        self.is_sure |= repeats or (before is not None and still is not before)
        return repeats and not (scene is not None and scene.since < long_ago)


def _updated(still: _Still | None, picture: Array, stamp: float) -> _Still:
    if still is not None and still.since <= stamp and np.array_equal(still.picture, picture):
        return still
    return _Still(picture.copy(), stamp)
