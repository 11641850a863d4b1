"""Which frame the network takes next, and which track answers each frame."""

from __future__ import annotations

from threading import Lock
from typing import NamedTuple

from multimodal_tracker.core.box import Box
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.frame import NOMINAL_PERIOD, Frame
from multimodal_tracker.core.track import Status, Track
from multimodal_tracker.tracking.relay.course import Course, Moment

MAX_KEPT_FRAMES = 6
_PROMPT_RESULTS = 3


class Leg(NamedTuple):
    """The arguments of the network's next `update`, and that frame's time on the relay's clock."""

    frame: Frame
    expected: Box | None
    time: float


class Relay:
    """One target's track on every frame, from a network that sees only some of them.

    It starts no thread and reads no clock. One thread may call `carry` while another runs

        while leg := relay.take():
            relay.correct(leg, tracker.update(leg.frame, leg.expected))

    Frames are kept by reference, so their images must not be written to afterwards.
    """

    def __init__(self, frame: Frame, track: Track, max_coast: float) -> None:
        self._max_coast = max_coast
        self._lock = Lock()
        self._newest = Moment(frame, 0.0)
        self._course = Course(self._newest, track, max_coast)
        self._track = track
        self._untaken: list[Leg] = []
        self._prompt_results = _PROMPT_RESULTS

    @property
    def track(self) -> Track:
        """The best track for the newest frame: the network's own, once that has come."""
        return self._track

    @property
    def keeps_up(self) -> bool:
        """Whether the network has lately answered each frame before the next one came.

        Its result is then worth waiting for, though never past the next frame.
        """
        return self._prompt_results >= _PROMPT_RESULTS

    def carry(self, frame: Frame) -> Track:
        """Move the newest network result on to the camera's next frame. It gives no mask."""
        with self._lock:
            if self._course.origin.time < self._newest.time:
                self._prompt_results = 0
            self._newest = Moment(frame, self._newest.time + _gap(self._newest.frame, frame))
            self._untaken.append(self._advance(self._newest))
            if len(self._untaken) > MAX_KEPT_FRAMES:
                self._thin_out()
            return self._track

    def take(self) -> Leg | None:
        """The network's next frame, or None if it has had the newest."""
        with self._lock:
            if not self._untaken:
                return None
            leg = self._untaken[-1]
            if self._course.streams[:1] != (Modality.RGB,):
                # RGB is not enough, and a slower second camera is missing from most frames.
                leg = max(reversed(self._untaken), key=lambda each: len(each.frame.images))
            self._untaken = [each for each in self._untaken if each.time > leg.time]
            return leg

    def correct(self, leg: Leg, track: Track) -> None:
        """Start again from the network's result, and catch up with the frames that came since."""
        with self._lock:
            self._course = Course(Moment(leg.frame, leg.time), track, self._max_coast, self._course)
            self._track = track
            self._prompt_results += not self._untaken
            self._untaken = [self._advance(Moment(each.frame, each.time)) for each in self._untaken]

    def _advance(self, moment: Moment) -> Leg:
        self._track = track = self._course.advance(moment)
        return Leg(
            moment.frame, track.box if track.status == Status.TRACKING else None, moment.time
        )

    def _thin_out(self) -> None:
        """Drop the frame that leaves the shortest gap, so that the rest span a long pass evenly."""
        times = [self._course.origin.time, *(each.time for each in self._untaken)]
        del self._untaken[min(range(len(times) - 2), key=lambda i: times[i + 2] - times[i])]


def _gap(earlier: Frame, later: Frame) -> float:
    """Seconds between frames; a nominal period without stamps, or where a bag loops."""
    if earlier.stamp is None or later.stamp is None or later.stamp <= earlier.stamp:
        return NOMINAL_PERIOD
    return later.stamp - earlier.stamp
