"""One network result, carried from frame to frame."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.core.track import Status, Track
from multimodal_tracker.tracking.relay.flow import Figure, figure_of, follow
from multimodal_tracker.tracking.relay.place import Place
from multimodal_tracker.tracking.relay.views import in_pixels

# Seconds for which flow is believed without the network. It cannot tell when it has slipped.
MAX_UNCONFIRMED = 2.0
# With less support than this, the next stream is tried too.
_AMPLE_SUPPORT = 0.5
_VELOCITY_GAIN = 0.7


class Moment(NamedTuple):
    """A frame, and its seconds on a clock that never jumps back."""

    frame: Frame
    time: float


class Course:
    """Follows by flow what the network saw. What either cannot see coasts, and is then lost.

    `velocity` (2,) is in fractions of the image a second.
    """

    def __init__(self, origin: Moment, track: Track, velocity: Array, max_coast: float) -> None:
        self.origin, self.track = origin, track
        self.velocity = np.zeros(2) if track.box is None else velocity
        self._max_coast = max_coast
        self._size = origin.frame.size
        self._seen, self._time = origin, origin.time
        self._figure: Figure | None = None
        if track.box is not None and origin.frame.images:
            self._figure = figure_of(track.box, track.mask, self._size)
            self._place = Place(origin.frame, track, self._figure)

    def advance(self, moment: Moment) -> Track:
        found = self._figure and self._find(self._figure, moment)
        if found and self._figure:
            shift = np.subtract(found.box.center, self._figure.box.center)
            surprise = shift / (moment.time - self._seen.time) - self.velocity
            self.velocity = self.velocity + _VELOCITY_GAIN * surprise
            self._figure, self._seen = found, moment
        predicted_for = moment.time - self._seen.time
        unseen_for = self.track.unseen_for + predicted_for
        lost = Track(Status.LOST, 0.0, unseen_for=unseen_for)
        if self._figure is None or unseen_for > self._max_coast:
            return lost

        if moment.frame.images:
            self._size = moment.frame.size
        box = in_pixels(self._figure.box.shifted(*predicted_for * self.velocity), self._size)
        if (box := box.clipped(self._size)).is_empty:
            return lost
        track = self._place.advance(moment.frame, moment.time - self._time, found)
        self._time = moment.time
        status = Status.TRACKING if found else Status.COASTING
        return replace(track, status=status, box=box, mask=None, unseen_for=unseen_for)

    def _find(self, figure: Figure, moment: Moment) -> Figure | None:
        """Flow from the last frame where it worked, in the network's own stream first."""
        # While the network coasts, what moves in its box is the occluder.
        if self.track.status != Status.TRACKING or moment.time - self.origin.time > MAX_UNCONFIRMED:
            return None
        before, after = self._seen.frame.images, moment.frame.images
        guess = (moment.time - self._seen.time) * self.velocity
        found = []
        for stream in dict.fromkeys([*self.track.streams, *after]):
            if stream not in before or stream not in after:
                continue
            if moved := follow(before[stream], after[stream], stream, figure, guess):
                found.append(moved)
                if moved.support >= _AMPLE_SUPPORT:
                    break
        return max(found, key=lambda each: each.support, default=None)
