"""The target's own points: their centre and the oriented box around them."""

from __future__ import annotations

import numpy as np

from multimodal_tracker.core.arrays import Array, Mask
from multimodal_tracker.core.box import Box, size_of
from multimodal_tracker.core.cloud import cloud_in_region, valid_depth
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.core.track import Box3D
from multimodal_tracker.tracking.depth_gate import bulk_of

_MAX_POINTS = 1000
_LEAST_POINTS = 10
_LEAST_SHARE = 0.5
_CORE_SIDE = 24
_SLACK_SHARE = 0.03
_STRAY_DEVIATIONS = 3.0


def surface_points(frame: Frame, box: Box, mask: Mask | None) -> Array | None:
    """The target's points (N, 3), without those that its edge picks up from other things."""
    if frame.depth is None or frame.intrinsics is None:
        return None
    points = cloud_in_region(frame.depth, frame.intrinsics, box, _MAX_POINTS, mask).points
    depths = points[:, 2] if mask is not None else core_depths(frame.depth, box)
    if min(len(points), len(depths)) < _LEAST_POINTS:
        return None
    if mask is not None:
        window = box.slices(frame.size)
        # A sliver with depth, as at the edge of that camera's view, is not where the target is.
        if valid_depth(frame.depth[window][::2, ::2][mask[window][::2, ::2]]).mean() < _LEAST_SHARE:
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


def oriented_box(points: Array) -> Box3D:
    """The box along the points' principal axes, longest first, leaving out stray points."""
    is_near = np.ones(len(points), bool)
    for _ in range(2):  # Strays tilt the first axes, which are good enough to find them by.
        middle = points[is_near].mean(axis=0)
        offsets = points[is_near] - middle
        variances, axes = np.linalg.eigh(offsets.T @ offsets / len(offsets))
        along = (points - middle) @ axes
        is_near = (along**2 <= _STRAY_DEVIATIONS**2 * variances + 1e-8).all(axis=1)
    first, last = along[is_near].min(axis=0), along[is_near].max(axis=0)
    order = np.argsort(first - last)
    rotation = axes[:, order]
    rotation[:, 2] *= np.sign(np.linalg.det(rotation))
    center = middle + axes @ (first + last) / 2
    return Box3D(tuple(center.tolist()), tuple((last - first)[order].tolist()), rotation)
