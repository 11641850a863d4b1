"""The frames that wait for an answer, and the past ones that a target may still be marked on."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable

from multimodal_tracker.core.errors import InputError
from multimodal_tracker.ros.pair import Pair, View
from multimodal_tracker.ros.settings import QUEUE_LENGTH
from multimodal_tracker.sensors.stamps import NANOSECONDS

_RECENT_FRAMES = 64
_KEYFRAMES = 30
_MAX_BYTES_EACH = 128 * 2**20
_MAX_BEHIND_SECONDS = 0.25
_MAX_MISMATCH = 0.1 * NANOSECONDS
_MAX_LEAD = 5 * NANOSECONDS


class Timeline:
    """Gives each frame in turn. Live, it skips to the newest if it cannot work off a backlog.

    It keeps the last frames, for boxes from a slow detector, and as keyframes the first one of
    each second, for boxes that a person takes time to draw.
    """

    def __init__(self, every_frame: bool, clock: Callable[[], float] = time.monotonic) -> None:
        self.every_frame = every_frame
        self.waiting: deque[Pair] = deque(maxlen=QUEUE_LENGTH)
        self._clock = clock
        self._behind_since: float | None = None
        self._recent: deque[View] = deque(maxlen=_RECENT_FRAMES)
        self._keyframes: deque[View] = deque(maxlen=_KEYFRAMES)

    def add(self, pair: Pair) -> bool:
        """False if that pushed out a frame which `every_frame` should have tracked."""
        had_room = len(self.waiting) < QUEUE_LENGTH
        self.waiting.append(pair)
        return had_room or not self.every_frame

    def take(self) -> Pair:
        now = self._clock()
        since = now if self._behind_since is None else self._behind_since
        while not self.every_frame and now - since > _MAX_BEHIND_SECONDS and len(self.waiting) > 1:
            self.waiting.popleft()
        pair = self.waiting.popleft()
        self._behind_since = since if self.waiting else None
        return pair

    def keep(self, view: View) -> None:
        if self._recent and view.stamp < self._recent[-1].stamp:
            self._recent.clear()
            self._keyframes.clear()
        if not self._recent or view.stamp // NANOSECONDS > self._recent[-1].stamp // NANOSECONDS:
            _append(self._keyframes, view)
        _append(self._recent, view)

    def find(self, stamp: int) -> View | None:
        """The kept frame with that stamp (0: the newest), or None if it is still to come."""
        if not self._recent:
            return None
        if not stamp:
            return self._recent[-1]
        lead = stamp - (self.waiting or self._recent)[-1].stamp
        if stamp > self._recent[-1].stamp and lead <= _MAX_LEAD:
            return None
        nearest = min(reversed(self._kept()), key=lambda view: abs(view.stamp - stamp))
        if abs(nearest.stamp - stamp) > _MAX_MISMATCH:
            raise InputError(
                f"no kept image has its stamp, which is {lead / NANOSECONDS:+.1f} s from the "
                "newest; use the image's stamp, or 0 for the newest image"
            )
        return nearest

    def after(self, view: View) -> list[View]:
        """The kept frames that came after this one, oldest first."""
        kept = self._kept()
        if view in kept:
            return kept[kept.index(view) + 1 :]
        return [each for each in kept if each.received > view.received]

    def _kept(self) -> list[View]:
        return [*(view for view in self._keyframes if view not in self._recent), *self._recent]


def _append(views: deque[View], view: View) -> None:
    views.append(view)
    while len(views) > 1 and sum(each.nbytes for each in views) > _MAX_BYTES_EACH:
        views.popleft()
