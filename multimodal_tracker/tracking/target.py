"""One target through time: its place in each image, and from that its place in 3D."""

from __future__ import annotations

from dataclasses import replace
from typing import Protocol

import numpy as np

from multimodal_tracker.core.box import Box, Size
from multimodal_tracker.core.frame import NOMINAL_PERIOD, Frame
from multimodal_tracker.core.track import Status, Track
from multimodal_tracker.sensors.health import FreezeWatch
from multimodal_tracker.tracking.motion import uncut
from multimodal_tracker.tracking.position import PositionFilter
from multimodal_tracker.tracking.surface import oriented_box, surface_points

_LEAST_CUT_SECONDS = 0.5  # A shorter step back is a frame out of order.


class Pursuit(Protocol):
    """How a kind of network follows a target in the image. Its tracks have no 3D fields."""

    first_track: Track

    def update(self, frame: Frame, dt: float, hint: Box | None) -> Track: ...

    def rescale(self, old: Size, new: Size) -> None: ...

    def cut(self) -> None:
        """The next frame does not follow on from the last, as when a bag loops."""


class Target:
    """One object, from the frame on which it was marked."""

    def __init__(self, pursuit: Pursuit, frame: Frame, max_coast: float) -> None:
        self._pursuit = pursuit
        self._position = PositionFilter(max_coast)
        self._size, self._stamp = frame.size, frame.stamp
        self._clock, self._watch = 0.0, FreezeWatch()
        self._measured = Box(0, 0, 0, 0)  # The last box that had depth
        self.first_track = self._placed(frame, pursuit.first_track, dt=0.0)

    def update(self, frame: Frame, hint: Box | None) -> Track:
        dt = self._advance(frame)
        self._clock += dt
        # The library's frames have passed no check, and a frozen picture would hold the box still.
        if frame.thermal is not None and self._watch.is_frozen(
            frame.thermal, frame.rgb, self._clock
        ):
            frame = replace(frame, thermal=None)
        hint = None if hint is None or hint.clipped(self._size).is_empty else hint
        return self._placed(frame, self._pursuit.update(frame, dt, hint), dt)

    def _advance(self, frame: Frame) -> float:
        """Move on to this frame's time and resolution, and give the seconds that passed."""
        dt = 0.0
        if frame.stamp is not None and self._stamp is not None:
            # Rounded, so that a recording tracks alike whatever epoch its stamps count from.
            dt = round(frame.stamp - self._stamp, 4)
        if dt < -_LEAST_CUT_SECONDS:
            self._pursuit.cut()
        if dt <= 0:  # No stamps, a stuck clock or a looping bag
            dt = round(NOMINAL_PERIOD, 4)
        self._stamp = frame.stamp
        if frame.images and frame.size != self._size:
            self._pursuit.rescale(self._size, frame.size)
            self._size = frame.size
        return dt

    def _placed(self, frame: Frame, track: Track, dt: float) -> Track:
        box = track.box if track.status == Status.TRACKING else None
        points = None if box is None else surface_points(frame, box, track.mask)
        center = None if points is None else points.mean(axis=0)
        kinematics = self._position.update(center, frame.camera_pose, dt)
        if track.status == Status.LOST:
            return track
        if box is not None and points is not None:
            self._measured = box
            return replace(track, box3d=oriented_box(points), **kinematics._asdict())
        if box is not None and kinematics.position and frame.intrinsics:
            # Only the range is a guess: the image still gives the direction.
            middle = np.subtract([uncut(box, self._measured, Box(0, 0, *frame.size)).center], 0.5)
            seen = frame.intrinsics.back_project(middle, np.array(kinematics.position[2:]))
            kinematics = kinematics._replace(position=tuple(seen[0].tolist()))
        return replace(track, **kinematics._asdict())
