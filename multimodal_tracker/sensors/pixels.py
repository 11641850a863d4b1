"""Pixel coordinates. As in OpenCV, a pixel's centre is at its integer index."""

from __future__ import annotations

import math

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array, Mask
from multimodal_tracker.core.box import Size


def transformed(pixels: Array, homography: Array) -> Array:
    """Floats (..., 2) through a homography (3, 3)."""
    if not pixels.size:
        return pixels
    return cv2.perspectiveTransform(pixels.reshape(1, -1, 2), homography).reshape(pixels.shape)


def resizing(old: Size, new: Size) -> Array:
    """The homography (3, 3) that takes an image's pixels to those of its resized copy."""
    x, y = new.width / old.width, new.height / old.height
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def pixel_grid(size: Size, step: int = 1) -> Array:
    """(rows, columns, 2): every `step`-th pixel of an image, as x and y."""
    return np.dstack(np.meshgrid(*(np.arange(0, side, step, dtype=np.float32) for side in size)))


def is_inside(pixels: Array, size: Size) -> Mask:
    """(...,), whether pixels (..., 2) are in an image of that size."""
    x, y = pixels[..., 0], pixels[..., 1]
    return np.asarray(
        (x >= -0.5) & (x <= size.width - 0.5) & (y >= -0.5) & (y <= size.height - 0.5)
    )


def same_shape(one: Size, other: Size) -> bool:
    """Whether one size can be the other resized, to within rounding."""
    crosswise = one.width * other.height, one.height * other.width
    return min(crosswise) > 0 and math.isclose(*crosswise, rel_tol=0.01)
