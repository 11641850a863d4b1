"""TF lookups, as 4x4 matrices."""

from __future__ import annotations

from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from tf2_ros import Buffer, TransformException, TransformListener

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.sensors.poses import pose_from
from multimodal_tracker.sensors.stamps import NANOSECONDS, to_nanoseconds

# TF often trails the image by one cycle of odometry.
_PATIENCE = Duration(seconds=0.05)
# TF that is further behind than this has stopped, and must not hold up every frame.
_DEAD_AFTER = 0.25 * NANOSECONDS
_LEAST_JUMP = NANOSECONDS


class _LoopingBuffer(Buffer):
    """Starts afresh when a frame's time jumps back; tf2 would refuse all that follows as old."""

    def __init__(self) -> None:
        super().__init__()
        self._newest: dict[str, int] = {}

    def set_transform(self, transform: Any, authority: str) -> None:
        stamp, child = to_nanoseconds(transform.header.stamp), transform.child_frame_id
        if stamp < self._newest.get(child, stamp) - _LEAST_JUMP:
            self.clear()
            self._newest.clear()
        self._newest[child] = stamp
        super().set_transform(transform, authority)


class Transforms:
    """Listens on the node's executor. Lookups may wait for it, so they belong on another thread."""

    def __init__(self, node: Node) -> None:
        self._buffer = _LoopingBuffer()
        self._listener = TransformListener(self._buffer, node)

    def lookup(self, target: str, source: str, stamp: int = 0) -> Array | None:
        """What moves points from source to target at a stamp (0: the newest), if TF knows."""
        target, source = target.lstrip("/"), source.lstrip("/")
        try:
            if not (target and source):
                return None
            found = self._buffer.lookup_transform(target, source, Time())
            newest = to_nanoseconds(found.header.stamp)
            if stamp > 0 and newest:  # A static transform has no stamp.
                if stamp - newest > _DEAD_AFTER:
                    return None
                time = Time(nanoseconds=stamp)
                found = self._buffer.lookup_transform(target, source, time, timeout=_PATIENCE)
            return pose_from(found.transform)
        except (TransformException, InputError):
            return None

    def close(self) -> None:
        self._listener.unregister()
