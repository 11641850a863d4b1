"""Pairing two recorded streams by nearest stamp, as the node pairs live ones."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Protocol, TypeVar

from multimodal_tracker.sensors.stamps import NANOSECONDS

# A partner is recorded within this time of its RGB frame, and is among this many candidates.
_PATIENCE = NANOSECONDS
_MAX_CANDIDATES = 512
LEAST_GAP = NANOSECONDS // 2  # the node's default stream_timeout


class _Timed(Protocol):
    @property
    def time(self) -> int: ...

    @property
    def stamp(self) -> int: ...


T = TypeVar("T", bound=_Timed)


def pair_by_stamp(
    rgbs: Sequence[T], seconds: Sequence[T], slop: float
) -> Iterator[tuple[T | None, T | None]]:
    """Yield every RGB message with the other stream's nearest within `slop`, if there is one.

    In a gap of RGB, the other stream's messages come alone. Both streams are in the order of
    recording, and stay in it; no message comes twice. All times are in nanoseconds.
    """
    times = [each.time for each in seconds]
    unused = 0

    def recorded_between(start: int, end: int) -> range:
        first = max(unused, bisect_left(times, start - _PATIENCE))
        return range(first, bisect_right(times, end + _PATIENCE))

    for rgb, following in zip_longest(rgbs, rgbs[1:]):
        near = recorded_between(rgb.time, rgb.time)[:_MAX_CANDIDATES]
        skew, best = min(((abs(seconds[i].stamp - rgb.stamp), i) for i in near), default=(slop, 0))
        if skew < slop:
            unused = best + 1
        yield rgb, seconds[best] if skew < slop else None
        if not unused:  # Until a pair has formed, the streams may be on two clocks.
            continue
        if following is not None and following.stamp >= rgb.stamp:
            if following.stamp - rgb.stamp <= LEAST_GAP:
                continue
            during = recorded_between(rgb.time, following.time)
            alone = [i for i in during if rgb.stamp < seconds[i].stamp <= following.stamp - slop]
        else:  # RGB ends here, or time jumps back before it returns.
            during = recorded_between(rgb.time, times[-1] if following is None else following.time)
            alone = [i for i in during if seconds[i].stamp > rgb.stamp]
            if not alone or seconds[alone[-1]].stamp - rgb.stamp <= LEAST_GAP:
                continue
        for index in alone:
            unused = index + 1
            yield None, seconds[index]
