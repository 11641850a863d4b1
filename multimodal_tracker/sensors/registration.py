"""Depth as the colour camera would have measured it."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Size, size_of
from multimodal_tracker.core.camera import Intrinsics
from multimodal_tracker.core.cloud import valid_depth
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.limits import MAX_PIXELS, MAX_SIDE
from multimodal_tracker.sensors.pixels import pixel_grid

# Rays are followed to 76 degrees off the axis; beyond that, lens models diverge.
_MAX_SLOPE = 4.0
_MAX_POINTS = 500_000  # larger depth images are thinned, to keep up with the camera
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class _Canvas(NamedTuple):
    """An ideal pinhole view, and for each colour pixel (H, W, 2) its place in that view."""

    camera: Intrinsics
    size: Size
    lookup: Array


def register_depth(
    depth: Array, depth_camera: Intrinsics, camera: Intrinsics, depth_to_color: Array, size: Size
) -> Array:
    """Reproject depth (h, w) in metres into a colour image of that size; holes are 0.

    `depth_to_color` (4, 4) takes points from the depth camera's optical frame to the colour
    camera's. Where two surfaces meet in one pixel, the nearer one hides the other.
    """
    stride = math.ceil(math.sqrt(depth.size / _MAX_POINTS))
    sampled = depth[::stride, ::stride]
    measured = np.where(valid_depth(sampled), sampled, np.nan).astype(np.float32, copy=False)
    canvas = _canvas(camera, size, depth_camera.fx / stride, depth_camera.fy / stride)
    projection = (canvas.camera.matrix @ depth_to_color[:3]).astype(np.float32)
    width, height = canvas.size
    with np.errstate(all="ignore"):
        points = projection[:, :3] @ _rays(depth_camera, size_of(depth), stride)
        points *= measured.ravel()
        points += projection[:, 3:]
        u, v, z = np.rint(points[0] / points[2]), np.rint(points[1] / points[2]), points[2]
        seen = (z > 0) & (u >= 0) & (u < width) & (v >= 0) & (v < height)
        places = (v.astype(np.int32) * width + u.astype(np.int32))[seen].astype(np.intp)
    z = z[seen]
    nearest = np.full(height * width, np.inf, np.float32)
    # `minimum.at` is slow before NumPy 1.25, so it gets only the few points that were painted over.
    nearest[places] = z
    hidden = np.flatnonzero(z < nearest[places])
    np.minimum.at(nearest, places[hidden], z[hidden])
    drawn = _without_cracks(nearest.reshape(height, width))
    return cv2.remap(drawn, canvas.lookup, None, cv2.INTER_NEAREST)


def _without_cracks(depth: Array) -> Array:
    """Fill the one-pixel gaps that rounding leaves in a surface, and turn infinity into 0."""
    drawn = np.isfinite(depth).view(np.uint8)
    cracks = cv2.morphologyEx(drawn, cv2.MORPH_BLACKHAT, _NEIGHBOURS)
    filled = cv2.copyTo(cv2.erode(depth, _NEIGHBOURS), cracks)
    return cv2.copyTo(depth, drawn, filled)


@lru_cache(maxsize=2)
def _rays(camera: Intrinsics, size: Size, stride: int) -> Array:
    """(3, N): every `stride`-th pixel's point at a depth of 1."""
    pixels = pixel_grid(size, stride).reshape(-1, 2)
    rays = np.nan_to_num(camera.back_project(pixels, np.ones(len(pixels))))
    return np.ascontiguousarray(rays.clip(-_MAX_SLOPE, _MAX_SLOPE).T, np.float32)


@lru_cache(maxsize=2)
def _canvas(camera: Intrinsics, size: Size, max_fx: float, max_fy: float) -> _Canvas:
    """The colour camera's view without distortion, and no finer than the depth that fills it."""
    focal = min(camera.fx, max_fx), min(camera.fy, max_fy)
    places = _rays(camera, size, 1)[:2].T * focal
    corner = places.min(axis=0)
    lookup = np.rint(places - corner)
    canvas_size = Size(*map(int, lookup.max(axis=0) + 1))
    if max(canvas_size) > MAX_SIDE or math.prod(canvas_size) > MAX_PIXELS:
        raise InputError("depth cannot be registered: the colour camera's lens model diverges")
    return _Canvas(
        Intrinsics(*focal, -float(corner[0]), -float(corner[1])),
        canvas_size,
        np.ascontiguousarray(lookup.reshape(size.height, size.width, 2), np.int16),
    )
