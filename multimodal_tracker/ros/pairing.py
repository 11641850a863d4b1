"""Two streams of messages in; pairs, and the frames left without a partner, out in order."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from message_filters import ApproximateTimeSynchronizer, SimpleFilter
from std_msgs.msg import Header

from multimodal_tracker.ros.geometry import time_message
from multimodal_tracker.ros.pair import Pair
from multimodal_tracker.ros.settings import NodeSettings
from multimodal_tracker.ros.stream import Stream
from multimodal_tracker.sensors.stamps import NANOSECONDS, nanoseconds_from, to_nanoseconds

MAX_HELD = 32
_FIRST_SLOP = NANOSECONDS / 1000  # until a rate is known
_LARGEST_SLOP = NANOSECONDS  # whatever wild stamps make of the rate
_EVERY_FRAME_PATIENCE = 5.0
# A camera's streams come back one by one after a restart, and the first must not wait for the last.
_RESTART_PATIENCE = 0.1


@dataclass(eq=False)
class _Held:
    """A message that waits for its partner. `header` has the stamp that it is paired by."""

    stamp: int
    header: Header
    message: Any
    received: float
    partner: Any = None

    def give_up(self) -> tuple[Any, Any]:
        """The message and its partner. The synchronizer may keep an unpaired entry for ever."""
        both, self.message, self.partner = (self.message, self.partner), None, None
        return both


class Pairer:
    """`ApproximateTimeSynchronizer` forms the pairs; this decides what becomes of the rest.

    Every RGB frame is released, as soon as no partner can come. A second-stream frame without a
    partner is released only in a gap of RGB. `now` is the node's clock, in seconds.
    """

    def __init__(
        self, settings: NodeSettings, release: Callable[[Pair], None], expects_second: bool = True
    ) -> None:
        self.rgb, self.second = Stream(), Stream()
        self.paired = 0
        self.skew = 0.0
        self._settings, self._release = settings, release
        self._expects_second = expects_second
        self._timeout = settings.stream_timeout * NANOSECONDS
        self._held: dict[Stream, deque[_Held]] = {self.rgb: deque(), self.second: deque()}
        self._quiet_since = dict.fromkeys(self._held, 0.0)
        self._heard_last: Stream | None = None
        self._gap_start: int | None = None
        self._connect(self._wanted_slop())

    def add(self, stream: Stream, message: Any, now: float) -> None:
        stamp = to_nanoseconds(message.header.stamp)
        stream.is_unstamped = not stamp
        if stream.is_unstamped:
            stamp = nanoseconds_from(now)
        if stream is self.second:
            stamp += nanoseconds_from(self._settings.stamp_offset)
        if stream.newest is not None and stamp < stream.newest:
            self._restart()
        if self._gap_start is None:
            self._gap_start = stamp
        # A stream is not late while the other is silent too, as when a bag is paused.
        for each in self._held:
            if each is stream or stream is not self._heard_last:
                self._quiet_since[each] = now
        self._heard_last = stream
        stream.note(stamp, now)
        if abs(self._wanted_slop() / self.slop - 1) > 0.02:
            self._connect(self._wanted_slop())
        held = _Held(stamp, Header(stamp=time_message(stamp)), message, time.monotonic())
        self._held[stream].append(held)
        self._inputs[stream].signalMessage(held)
        self.advance(now)

    def advance(self, now: float) -> None:
        """Release or drop whatever need wait no longer."""
        rgbs, seconds = self._held.values()
        while True:
            second_is_oldest = seconds and (not rgbs or seconds[0].stamp < rgbs[0].stamp)
            if second_is_oldest and self._settle_second(now):
                continue
            if not rgbs or self._may_get_partner(rgbs[0], now):
                break
            held = rgbs.popleft()
            self._gap_start = held.stamp
            self._release(Pair(held.stamp, held.received, *held.give_up()))

    def _may_get_partner(self, rgb: _Held, now: float) -> bool:
        is_full = max(map(len, self._held.values())) > MAX_HELD
        if rgb.partner is not None or is_full or not self._expects_second:
            return False
        newest, latest_partner = self.second.newest, rgb.stamp + self.slop
        # The slop is only a guess until a rate is known.
        if newest is not None and newest > latest_partner and self._period():
            return False
        if self._settings.every_frame:
            return self._silence(self.second, now) <= _EVERY_FRAME_PATIENCE
        patience = self._settings.stream_timeout
        if newest is not None and self._gap_start is not None:
            is_far_behind = self._gap_start - newest > self._timeout
            next_is_too_late = newest + 0.9 * self.second.shortest_gap > latest_partner
            if (next_is_too_late and self._period()) or is_far_behind:
                return False
            if rgb.stamp - newest > self._timeout + 2 * self._period():
                patience = min(patience, _RESTART_PATIENCE)
        return self._silence(self.second, now) <= patience

    def _settle_second(self, now: float) -> bool:
        """Release or drop the oldest second-stream frame, unless that cannot be decided yet."""
        rgbs, seconds = self._held.values()
        assert self._gap_start is not None
        if rgbs:
            if not self._period():
                return False
            in_gap = rgbs[0].stamp - self._gap_start > self._timeout
        else:
            silence, full = self._silence(self.rgb, now), len(seconds) > MAX_HELD
            in_gap = seconds[-1].stamp - self._gap_start > self._timeout
            in_gap &= silence > self._settings.stream_timeout
            patient = self._settings.every_frame and silence <= _EVERY_FRAME_PATIENCE
            if not full and (patient or not in_gap):
                return False
        held = seconds.popleft()
        message, _ = held.give_up()
        if in_gap and held.stamp >= self._gap_start:
            self._release(Pair(held.stamp, held.received, second=message))
        return True

    def _on_pair(self, rgb: _Held, second: _Held) -> None:
        # This runs under the synchronizer's lock, which an exception would leave held.
        if rgb in self._held[self.rgb] and second in self._held[self.second]:
            self._held[self.second].remove(second)
            rgb.partner = second.message
            self.paired += 1
            self.rgb.since_pair = self.second.since_pair = 0
            self.skew = (second.stamp - rgb.stamp) / NANOSECONDS

    def _connect(self, slop: float) -> None:
        """Build a new synchronizer: its attributes differ between releases, so none is changed."""
        self.slop = slop
        self._inputs = {stream: SimpleFilter() for stream in self._held}
        self._synchronizer = ApproximateTimeSynchronizer(
            list(self._inputs.values()), MAX_HELD + 1, slop / NANOSECONDS
        )
        self._synchronizer.registerCallback(self._on_pair)
        for stream, waiting in self._held.items():
            for held in [each for each in waiting if each.partner is None]:
                self._inputs[stream].signalMessage(held)

    def _restart(self) -> None:
        """After time jumps back, the old stamps would crowd the new ones out of every queue."""
        for held in self._held[self.rgb]:
            self._release(Pair(held.stamp, held.received, *held.give_up()))
        for stream, waiting in self._held.items():
            waiting.clear()
            stream.newest = stream.arrived = None
        self._gap_start = self._heard_last = None
        self._connect(self.slop)

    def _wanted_slop(self) -> float:
        # More than half a period would let frames one period apart pair.
        measured = min(self._period() / 2, _LARGEST_SLOP)
        return self._settings.slop * NANOSECONDS or measured or _FIRST_SLOP

    def _period(self) -> float:
        """The faster stream's period; 0 until RGB's is known."""
        rgb, second = self.rgb.period or 0.0, self.second.period
        return min(rgb, second or rgb)

    def _silence(self, stream: Stream, now: float) -> float:
        return now - self._quiet_since[stream]
