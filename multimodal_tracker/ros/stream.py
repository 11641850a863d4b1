"""The timing of one camera's messages."""

from __future__ import annotations

from collections import deque
from statistics import median

from multimodal_tracker.sensors.stamps import NANOSECONDS

_GAPS_KEPT = 15
_MISSES_KEPT = 60
_PAUSE_PERIODS = 15  # A longer gap is the camera's own, not the transport's.


class Stream:
    """Counts and periods, from stamps in nanoseconds and arrival times in seconds."""

    def __init__(self) -> None:
        self.received = 0
        self.missed = 0
        self.since_pair = 0
        self.is_unstamped = False
        self.newest: int | None = None
        self.arrived: float | None = None
        self._gaps: deque[int] = deque(maxlen=_GAPS_KEPT)
        self._misses: deque[int] = deque(maxlen=_MISSES_KEPT)

    def note(self, stamp: int, now: float) -> None:
        if self.newest is not None and stamp > self.newest:
            gap = stamp - self.newest
            if self.period and gap < _PAUSE_PERIODS * self.period:
                self._misses.append(max(round(gap / self.period) - 1, 0))
                self.missed += self._misses[-1]
            self._gaps.append(gap)
        self.received += 1
        self.since_pair += 1
        self.newest, self.arrived = stamp, now

    @property
    def period(self) -> float | None:
        """Nanoseconds from one stamp to the next, once two have come."""
        if not self._gaps:
            return None
        # Lost frames leave gaps of several periods, and most frames may be lost.
        short = sorted(self._gaps)[len(self._gaps) // 5]
        return median(gap for gap in self._gaps if gap < 1.5 * short)

    @property
    def recently_missed(self) -> int:
        return sum(self._misses)

    @property
    def lead(self) -> float:
        """Seconds by which the newest stamp was ahead of its arrival."""
        return (self.newest or 0) / NANOSECONDS - (self.arrived or 0.0)

    @property
    def shortest_gap(self) -> int:
        return min(self._gaps, default=0)
