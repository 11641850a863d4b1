"""The recent past of a bag's TF tree."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import deque
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.sensors.poses import pose_matrix, transform_values
from multimodal_tracker.sensors.stamps import NANOSECONDS, to_nanoseconds

_KEPT = 5 * NANOSECONDS
_MAX_KEPT = 100_000
_STALE = NANOSECONDS // 2
_BY_STAMP = attrgetter("stamp")


class _Sample(NamedTuple):
    stamp: int
    parent: str
    values: Array


class TransformTree:
    """Answers as tf2 does, except that the nearest transform holds for up to half a second."""

    def __init__(self) -> None:
        self._static: dict[str, _Sample] = {}
        self._moving: dict[str, list[_Sample]] = {}
        # Samples expire by when they were recorded, since their stamps jump back when time does.
        self._arrivals: deque[tuple[int, str, int]] = deque()

    def add(self, message: Any, time: int, *, static: bool) -> None:
        """Take in a `TFMessage` that was recorded at that time."""
        for each in message.transforms:
            child, parent = each.child_frame_id.lstrip("/"), each.header.frame_id.lstrip("/")
            stamp = to_nanoseconds(each.header.stamp)
            sample = _Sample(stamp, parent, transform_values(each.transform))
            if not (np.isfinite(sample.values).all() and sample.values[3:].any()):
                continue
            if static:
                self._static[child] = sample
                continue
            insort(self._moving.setdefault(child, []), sample, key=_BY_STAMP)
            self._arrivals.append((time, child, stamp))
            while time - self._arrivals[0][0] > _KEPT or len(self._arrivals) > _MAX_KEPT:
                _, child, stamp = self._arrivals.popleft()
                del self._moving[child][bisect_left(self._moving[child], stamp, key=_BY_STAMP)]

    def lookup(self, target: str, source: str, stamp: int) -> Array | None:
        """The (4, 4) that moves points from `source` to `target` at that time, if it is known."""
        from_target = self._to_ancestors(target, stamp)
        for frame, from_source in self._to_ancestors(source, stamp).items():
            if frame in from_target:
                return np.linalg.solve(from_target[frame], from_source)
        return None

    def _to_ancestors(self, frame: str, stamp: int) -> dict[str, Array]:
        frame = frame.lstrip("/")
        poses = {frame: np.eye(4)}
        while (link := self._link(frame, stamp)) and link.parent not in poses:
            poses[link.parent] = pose_matrix(link.values) @ poses[frame]
            frame = link.parent
        return poses

    def _link(self, child: str, stamp: int) -> _Sample | None:
        if not (history := self._moving.get(child)):
            return self._static.get(child)
        index = bisect_left(history, stamp, key=_BY_STAMP)
        before, after = history[max(index - 1, 0)], history[min(index, len(history) - 1)]
        if before is after or after.stamp == stamp or before.parent != after.parent:
            return after if abs(after.stamp - stamp) <= _STALE else None
        start = before.values.copy()
        start[3:] *= np.copysign(1, start[3:] @ after.values[3:])  # turn the short way
        share = (stamp - before.stamp) / (after.stamp - before.stamp)
        return _Sample(stamp, after.parent, start + share * (after.values - start))
