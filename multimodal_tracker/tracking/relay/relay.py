"""Which frame the network takes next, and which track answers each frame."""

from __future__ import annotations

from threading import Lock
from typing import NamedTuple

import numpy as np

from multimodal_tracker.core.box import Box
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.frame import NOMINAL_PERIOD, Frame
from multimodal_tracker.core.track import Status, Track
from multimodal_tracker.tracking.relay.course import Course, Moment

MAX_KEPT_FRAMES = 6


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
        self._course = Course(self._newest, track, np.zeros(2), max_coast)
        self._track = track
        self._untaken: list[Leg] = []
        self._answered, self._keeps_up = 0.0, True

    @property
    def track(self) -> Track:
        """The best track for the newest frame: the network's own, once that has come."""
        return self._track

    @property
    def keeps_up(self) -> bool:
        """Whether the network had answered every earlier frame when the newest came.

        Its result is then worth waiting for, though never past the next frame.
        """
        return self._keeps_up

    def carry(self, frame: Frame) -> Track:
        """Move the newest network result on to the camera's next frame. It gives no mask."""
        with self._lock:
            self._keeps_up = self._answered == self._newest.time
            self._newest = Moment(
                frame, self._newest.time + seconds_between(self._newest.frame, frame)
            )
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
            if self._course.track.streams[:1] != (Modality.RGB,):
                # RGB is not enough, and a slower second camera is missing from most frames.
                leg = max(reversed(self._untaken), key=lambda each: len(each.frame.images))
            self._untaken = [each for each in self._untaken if each.time > leg.time]
            return leg

    def correct(self, leg: Leg, track: Track) -> None:
        """Start again from the network's result, and catch up with the frames that came since."""
        with self._lock:
            self._answered = leg.time
            if track.status == Status.COASTING and not self._shows_target(leg):
                return  # It had no image to find the target in, so it knows no more than before.
            origin = Moment(leg.frame, leg.time)
            self._course = Course(origin, track, self._course.velocity, self._max_coast)
            self._track = track
            # Every second frame is enough to catch up on: it halves the cost, and drifts less.
            useful = [each for each in self._untaken if self._shows_target(each)]
            for index, each in enumerate(self._untaken):
                if each in useful[::-2] or each is self._untaken[-1]:
                    self._untaken[index] = self._advance(Moment(each.frame, each.time))

    def _shows_target(self, leg: Leg) -> bool:
        """Whether a frame has the stream in which the network last found the target."""
        return all(stream in leg.frame.images for stream in self._course.track.streams[:1])

    def _advance(self, moment: Moment) -> Leg:
        self._track = track = self._course.advance(moment)
        return Leg(
            moment.frame, track.box if track.status == Status.TRACKING else None, moment.time
        )

    def _thin_out(self) -> None:
        """Drop the frame that leaves the shortest gap, so that the rest span a long pass evenly."""
        times = [self._course.origin.time, *(each.time for each in self._untaken)]
        del self._untaken[min(range(len(times) - 2), key=lambda i: times[i + 2] - times[i])]


def seconds_between(earlier: Frame, later: Frame, period: float = NOMINAL_PERIOD) -> float:
    """By their stamps; `period` where there are none, the clock is stuck or a bag loops."""
    if earlier.stamp is None or later.stamp is None or later.stamp <= earlier.stamp:
        return period
    return later.stamp - earlier.stamp
