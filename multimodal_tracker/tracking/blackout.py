"""A spell without RGB, after which RGB has to vouch for whatever is being followed.

Thermal and depth show little of who is who. Left to themselves they may settle on a tree or a
passer-by, and be sure of it for ever.
"""

from __future__ import annotations

from collections import deque

import numpy as np

from multimodal_tracker.core.box import Box, Size
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.tracking.patches import patch_of

_LEAST_SECONDS = 0.3
_PATH_SECONDS = 2.0
# Each costs up to three passes, and the target may be hidden from RGB though the light is back.
_MOST_REVIEWS = 30


class Blackout:
    """Knows where RGB last saw the target, and whether RGB has failed and come back since."""

    def __init__(self) -> None:
        self._time = self._dark_for = 0.0
        self._reviews_left = 0
        self._path: deque[tuple[float, Box]] = deque()

    @property
    def needs_review(self) -> bool:
        return self._reviews_left > 0 and not self._dark_for

    def advance(self, frame: Frame, region: Box, seconds: float) -> list[Box]:
        """If the light has just come back to the region: where else the target may well be."""
        self._time += seconds
        if frame.rgb is None or patch_of(frame.rgb, Modality.RGB, region) is None:
            self._dark_for += seconds
            return []
        has_ended, self._dark_for = self._dark_for >= _LEAST_SECONDS and self._path, 0.0
        self._reviews_left = _MOST_REVIEWS if has_ended else self._reviews_left - 1
        return self._leads() if has_ended else []

    def vouch(self, box: Box) -> None:
        """RGB shows the target in this box."""
        self._reviews_left = 0
        self._path.append((self._time, box))
        while self._time - self._path[0][0] > _PATH_SECONDS:
            self._path.popleft()

    def rescale(self, old: Size, new: Size) -> None:
        self._path = deque((time, box.rescaled(old, new)) for time, box in self._path)

    def _leads(self) -> list[Box]:
        """Where it would be had it kept its pace, and had it stopped."""
        (began, first), (ended, last) = self._path[0], self._path[-1]
        if ended == began:
            return [last]
        way = np.subtract(last.center, first.center) * (self._time - ended) / (ended - began)
        return [last.shifted(*way.tolist()), last]
