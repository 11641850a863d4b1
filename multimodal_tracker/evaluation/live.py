"""A recording played at its own pace, on a simulated clock, to a tracker that may not keep up."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from multimodal_tracker.core.box import Box
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.core.track import Track
from multimodal_tracker.tracking.relay import Leg, Relay
from multimodal_tracker.tracking.relay.relay import seconds_between

T = TypeVar("T")
Clock = Callable[[], float]
Update = Callable[[Frame, Box | None], Track]


class Step(NamedTuple):
    """One frame's result, and the seconds of an update; None where the tracker made none."""

    frame: Frame
    track: Track
    latency: float | None = None


class Hold:
    """In place of a `Relay`: the tracker's newest result stands until its next."""

    keeps_up = True  # With nothing better to offer, it always waits for the tracker.

    def __init__(self, track: Track) -> None:
        self.track = track
        self._untaken: Leg | None = None

    def carry(self, frame: Frame) -> Track:
        self._untaken = Leg(frame, None, 0.0)
        return self.track

    def take(self) -> Leg | None:
        leg, self._untaken = self._untaken, None
        return leg

    def correct(self, _: Leg, track: Track) -> None:
        self.track = track


def timed(clock: Clock, work: Callable[..., T], *arguments: object) -> tuple[T, float]:
    """What `work` returns, and the seconds that it took."""
    began = clock()
    return work(*arguments), clock() - began


class Simulation:
    """The node's two threads. Each call moves its thread on by the time that it takes on `clock`.

    They share the processor, so carrying a frame also holds up the pass that is under way.
    """

    def __init__(self, update: Update, stage: Relay | Hold, clock: Clock) -> None:
        self._update, self._stage, self._clock = update, stage, clock
        self._stage_free_at = self._network_free_at = 0.0
        self._underway: tuple[Leg, Track] | None = None
        self._latencies: deque[float] = deque()

    def play(self, first: Frame, frames: Iterable[Frame], period: float) -> Iterator[Step]:
        """Give each frame after `first` the newest answer that is out within one `period` of it."""
        previous, arrival, answer = first, 0.0, self._stage.track
        for frame in frames:
            arrival += seconds_between(previous, frame, period)
            answer = self._answer(frame, arrival, arrival + period) or answer
            yield Step(frame, answer, self._latencies.popleft() if self._latencies else None)
            previous = frame

    def _answer(self, frame: Frame, arrival: float, deadline: float) -> Track | None:
        self._run_network(until=arrival)
        if self._stage_free_at > deadline:
            return None
        earlier = self._stage.track
        _, seconds = timed(self._clock, self._stage.carry, frame)
        self._stage_free_at = max(self._stage_free_at, arrival) + seconds
        if self._underway:
            self._network_free_at += seconds
        if self._stage_free_at > deadline:
            return earlier
        if self._stage.keeps_up:
            self._run_network(until=deadline)
        return self._stage.track

    def _run_network(self, until: float) -> None:
        while self._network_free_at <= until:
            if self._underway:
                _, seconds = timed(self._clock, self._stage.correct, *self._underway)
                self._underway = None
                self._stage_free_at = max(self._stage_free_at, self._network_free_at) + seconds
                self._network_free_at = self._stage_free_at
            elif leg := self._stage.take():
                track, seconds = timed(self._clock, self._update, leg.frame, leg.expected)
                self._underway = leg, track
                self._network_free_at = max(self._network_free_at, self._stage_free_at) + seconds
                self._latencies.append(seconds)
            else:
                return
