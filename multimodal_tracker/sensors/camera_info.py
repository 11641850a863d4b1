"""From `CameraInfo` to the intrinsics of the image that really arrived."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from multimodal_tracker.core.box import Size
from multimodal_tracker.core.camera import Intrinsics
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.limits import MAX_SIDE
from multimodal_tracker.sensors.pixels import same_shape

_FISHEYE_MODELS = ("equidistant", "fisheye", "kannala_brandt")


def intrinsics_from(message: Any, size: Size, *, rectified: bool = False) -> Intrinsics | None:
    """The intrinsics of an image of that size, after the camera's cropping, binning and resizing.

    None where the camera is not calibrated; an `InputError` where its calibration cannot describe
    such an image. A `rectified` image is described by P in place of K and D.
    """
    matrix, projection, distortion = (_field(message, name) for name in "kpd")
    if rectified and projection[0] > 0:
        matrix, distortion = projection.reshape(3, 4)[:, :3].ravel(), np.zeros(0)
    if not matrix[0] > 0:
        return None
    if message.distortion_model in _FISHEYE_MODELS and distortion.size:
        raise InputError(
            f"the {message.distortion_model} lens model is not supported: use the rectified image"
        )
    width, height = message.width or size.width, message.height or size.height
    fx, cx, fy, cy = map(float, matrix[[0, 2, 4, 5]])
    roi = message.roi
    if roi.width and roi.height and (width, height) != size:
        width, height, cx, cy = roi.width, roi.height, cx - roi.x_offset, cy - roi.y_offset
    binned = Size(width // (message.binning_x or 1), height // (message.binning_y or 1))
    if not same_shape(binned, size):
        raise InputError(
            f"it is for {binned.width}x{binned.height} images, which cannot be rescaled to "
            f"{size.width}x{size.height}"
        )
    camera = Intrinsics(fx, fy, cx, cy, tuple(distortion.tolist()) if distortion.any() else ())
    if (width, height) != size:
        camera = camera.scaled(size.width / width, size.height / height)
    if not _is_plausible(camera, size):
        raise InputError(f"no lens gives {size.width}x{size.height} images with {camera}")
    return camera


def same_camera(one: Any, other: Any) -> bool:
    """Whether two `CameraInfo` messages give the same intrinsics."""
    plain = ("width", "height", "binning_x", "binning_y", "roi", "distortion_model")
    return all(getattr(one, name) == getattr(other, name) for name in plain) and all(
        _field(one, name).tobytes() == _field(other, name).tobytes() for name in "kpd"
    )


def is_rectified(topic: str) -> bool:
    """Whether a topic's name says so, as `image_rect` and `image_rect_color` do."""
    return any(word in ("rect", "rectified") for word in topic.replace("/", "_").split("_"))


@lru_cache(maxsize=4)
def _is_plausible(camera: Intrinsics, size: Size) -> bool:
    """Whether it is in pixels, and its distortion can be undone in the middle of the image."""
    side = max(size)
    if not all(side / 50 < focal < side * 1000 for focal in (camera.fx, camera.fy)):
        return False
    if max(abs(camera.cx), abs(camera.cy)) > MAX_SIDE:
        return False
    pixels = np.array([[0.3, 0.3], [0.7, 0.7]]) * size
    again = camera.project(camera.back_project(pixels, np.ones(2)))
    return bool(np.abs(again - pixels).max() < side / 100)


def _field(message: Any, name: str) -> Any:
    # ROS 1 spells these fields in capitals.
    return np.asarray(getattr(message, name if hasattr(message, name) else name.upper()), float)
