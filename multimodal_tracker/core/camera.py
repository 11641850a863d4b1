"""The pinhole camera. As in OpenCV and ROS, a pixel's centre is at its integer index."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Box
from multimodal_tracker.core.errors import InputError


@dataclass(frozen=True)
class Intrinsics:
    """Focal lengths and principal point in pixels, with OpenCV's distortion coefficients."""

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        values = (self.fx, self.fy, self.cx, self.cy, *self.distortion)
        if not (self.fx > 0 and self.fy > 0 and all(map(math.isfinite, values))):
            raise InputError(f"intrinsics must be finite, with positive focal lengths: {self}")
        if len(self.distortion) not in (0, 4, 5, 8, 12, 14):
            raise InputError(
                f"distortion takes 4, 5, 8, 12 or 14 coefficients, not {len(self.distortion)}"
            )

    @property
    def matrix(self) -> Array:
        """The 3x3 camera matrix K."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], np.float64)

    def scaled(self, scale_x: float, scale_y: float) -> Intrinsics:
        """The same camera after its image is resized by these factors."""
        return replace(
            self,
            fx=self.fx * scale_x,
            fy=self.fy * scale_y,
            cx=(self.cx + 0.5) * scale_x - 0.5,
            cy=(self.cy + 0.5) * scale_y - 0.5,
        )

    def cropped(self, region: Box, side: int) -> Intrinsics:
        """The same camera after a region of its image is cut out and resized to a square."""
        moved = replace(self, cx=self.cx - region.x, cy=self.cy - region.y)
        return moved.scaled(side / region.w, side / region.h)

    def back_project(self, pixels: Array, depth: Array) -> Array:
        """Pixels (N, 2) as (u, v) at depths (N,) in metres, to optical-frame points (N, 3)."""
        if any(self.distortion) and len(pixels):
            distorted = pixels.astype(np.float64).reshape(-1, 1, 2)
            rays = cv2.undistortPoints(distorted, self.matrix, np.array(self.distortion))[:, 0]
        else:
            rays = (pixels - (self.cx, self.cy)) / (self.fx, self.fy)
        return np.column_stack([rays * depth[:, None], depth])

    def project(self, points: Array) -> Array:
        """Optical-frame points (N, 3) in front of the camera, to pixels (N, 2) as (u, v)."""
        if any(self.distortion) and len(points):
            still = np.zeros(3)
            distortion = np.array(self.distortion)
            pixels, _ = cv2.projectPoints(
                points.astype(np.float64), still, still, self.matrix, distortion
            )
            return pixels[:, 0]
        return np.asarray(points[:, :2] / points[:, 2:] * (self.fx, self.fy) + (self.cx, self.cy))


def transform_points(pose: Array, points: Array) -> Array:
    """Apply a 4x4 rigid transform to points (..., 3)."""
    return np.asarray(points @ pose[:3, :3].T + pose[:3, 3])
