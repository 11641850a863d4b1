"""The target's own points: their centre and the oriented box around them."""

from __future__ import annotations

import logging
from functools import cache
from importlib import import_module
from types import ModuleType

import numpy as np

from multimodal_tracker.core.arrays import Array, Mask
from multimodal_tracker.core.box import Box, size_of
from multimodal_tracker.core.cloud import cloud_in_region, valid_depth
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.core.track import Box3D
from multimodal_tracker.tracking.depth_gate import bulk_of

_MAX_POINTS = 1000
_LEAST_POINTS = 10
_CORE_SIDE = 24
_SLACK_SHARE = 0.03
_OUTLIER_NEIGHBOURS = 8
_OUTLIER_DEVIATIONS = 2.0

logger = logging.getLogger(__name__)


def surface_points(frame: Frame, box: Box, mask: Mask | None) -> Array | None:
    """The target's points (N, 3), without those that its edge picks up from other things."""
    if frame.depth is None or frame.intrinsics is None:
        return None
    points = cloud_in_region(frame.depth, frame.intrinsics, box, _MAX_POINTS, mask).points
    depths = points[:, 2] if mask is not None else core_depths(frame.depth, box)
    if min(len(points), len(depths)) < _LEAST_POINTS:
        return None
    middle, reach = bulk_of(depths)
    points = points[np.abs(points[:, 2] - middle) <= reach + _SLACK_SHARE * middle]
    return points if len(points) else None


def core_of(box: Box) -> Box:
    """Much of a box is background, but seldom its middle."""
    return box.grown(0.5)


def core_depths(depth: Array, box: Box) -> Array:
    """A few hundred valid depths from the middle of a box."""
    patch = depth[core_of(box).slices(size_of(depth))]
    samples = patch[:: len(patch) // _CORE_SIDE + 1, :: patch.shape[1] // _CORE_SIDE + 1]
    return samples[valid_depth(samples)]


@cache
def open3d() -> ModuleType | None:
    """Open3D is slow to import, and some Arm systems lack it."""
    try:
        return import_module("open3d")
    except (ImportError, OSError) as error:
        logger.warning("There will be no oriented 3D box, since Open3D did not load: %s", error)
        return None


def oriented_box(points: Array) -> Box3D | None:
    """The box along the points' principal axes, longest first, leaving out stray points."""
    if (o3d := open3d()) is None:
        return None
    cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points))
    cloud, _ = cloud.remove_statistical_outlier(_OUTLIER_NEIGHBOURS, _OUTLIER_DEVIATIONS)
    try:
        box = cloud.get_oriented_bounding_box(robust=True)
    except RuntimeError:  # Too few points are left to have a hull.
        return None
    rotation = np.array(box.R)
    rotation[:, 2] = np.cross(rotation[:, 0], rotation[:, 1])
    return Box3D(tuple(box.center.tolist()), tuple(box.extent.tolist()), rotation)
