"""A track's 3D values, carried from frame to frame."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.camera import transform_points
from multimodal_tracker.core.cloud import valid_depth
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.core.track import Box3D, Track
from multimodal_tracker.tracking.relay.flow import Figure

_LEAST_DEPTHS = 5
# A depth farther than this from the prediction is an occluder's, or the background's.
_SLACK_SHARE = 0.05
_SLACK_SPEED = 3.0


class Place:
    """Predicts from the velocity and the camera's motion; then flow gives the direction, and depth
    the range. Both are taken as changes since the network's frame, so the position does not jump.
    """

    def __init__(self, frame: Frame, track: Track, figure: Figure) -> None:
        self._track, self._pose = track, frame.camera_pose
        self._unmeasured_for = 0.0
        self._anchor: Array | None = None  # The position's pixel, in fractions of the box
        if track.position is not None and track.position[2] > 0 and frame.intrinsics is not None:
            pixel = frame.intrinsics.project(np.array([track.position]))[0]
            self._anchor = ((pixel + 0.5) / frame.size - figure.box[:2]) / figure.box[2:]
            self._relief = _depths_at(frame, figure.points) - track.position[2]

    def advance(self, frame: Frame, seconds: float, figure: Figure | None) -> Track:
        """The network's track with this frame's 3D values. `figure` is None if flow found none."""
        track = self._track
        if track.position is None:
            return track
        motion = np.eye(4)
        if frame.camera_pose is not None and self._pose is not None:
            motion, self._pose = np.linalg.inv(frame.camera_pose) @ self._pose, frame.camera_pose
        turn, velocity = motion[:3, :3], np.array(track.velocity or (0.0, 0.0, 0.0))
        position = transform_points(motion, track.position + seconds * velocity)
        self._unmeasured_for += seconds
        if figure is not None and self._anchor is not None and frame.intrinsics is not None:
            pixel = (figure.box[:2] + self._anchor * figure.box[2:]) * frame.size - 0.5
            distance = self._range(frame, figure, position[2])
            position = frame.intrinsics.back_project(pixel[None], np.array([distance]))[0]

        box3d, covariance = track.box3d, track.covariance
        if box3d is not None:
            center = position + turn @ np.subtract(box3d.center, track.position)
            box3d = Box3D(tuple(center.tolist()), box3d.extent, turn @ box3d.rotation)
        if covariance is not None:
            step = np.kron([[1, seconds], [0, 1]], turn)
            covariance = step @ covariance @ step.T
        self._track = replace(
            track,
            position=tuple(position.tolist()),
            velocity=track.velocity and tuple((turn @ velocity).tolist()),
            box3d=box3d,
            covariance=covariance,
        )
        return self._track

    def _range(self, frame: Frame, figure: Figure, predicted: float) -> float:
        depths = _depths_at(frame, figure.points) - self._relief
        slack = _SLACK_SHARE * predicted + _SLACK_SPEED * self._unmeasured_for
        depths = depths[np.abs(depths - predicted) <= slack]
        if len(depths) < _LEAST_DEPTHS:
            return predicted
        self._unmeasured_for = 0.0
        return float(np.median(depths))


def _depths_at(frame: Frame, points: Array) -> Array:
    """(N,) for points in fractions of the image; NaN at holes and outside it."""
    depths = np.full(len(points), np.nan)
    if frame.depth is not None:
        inside = ((points >= 0) & (points < 1)).all(axis=1)
        columns, rows = (points[inside] * frame.size).astype(int).T
        depths[inside] = frame.depth[rows, columns]
    return np.where(valid_depth(depths), depths, np.nan)
