"""One network result, carried from frame to frame."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from multimodal_tracker.core.frame import Frame
from multimodal_tracker.core.track import Status, Track
from multimodal_tracker.tracking.relay.flow import flow, seeds

MAX_UNCONFIRMED = 2.0


class Moment(NamedTuple):
    """A frame, and its seconds on a clock that never jumps back."""

    frame: Frame
    time: float


class Course:
    def __init__(
        self, origin: Moment, track: Track, max_coast: float, earlier: Course | None = None
    ) -> None:
        self.origin, self.streams = origin, track.streams
        self._track, self._max_coast = track, max_coast
        self._seen, self._box = origin, track.box
        if track.box is not None:
            self._points = seeds(track.box, track.mask)

    def advance(self, moment: Moment) -> Track:
        age = moment.time - self.origin.time
        if self._box is None or age > MAX_UNCONFIRMED:
            return Track(Status.LOST, 0.0, unseen_for=self._track.unseen_for + age)
        before, after = self._seen.frame.images, moment.frame.images
        for stream in before:
            if stream in after and (
                moved := flow(before[stream], after[stream], stream, self._box, self._points)
            ):
                (self._box, self._points), self._seen = moved, moment
                break
        return replace(self._track, box=self._box.clipped(moment.frame.size), mask=None)
