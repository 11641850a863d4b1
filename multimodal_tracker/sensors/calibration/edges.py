"""What RGB and thermal have in common: few grey levels, but edges that run the same ways."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Size


class ImagePair(NamedTuple):
    """Grey images (H, W) of one moment, as float32."""

    thermal: Array
    rgb: Array


def image_pair(thermal: Array, rgb: Array) -> ImagePair:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return ImagePair(thermal.astype(np.float32), grey.astype(np.float32))


def orientations(image: Array) -> Array:
    """(H, W, 2): each gradient as a complex number of twice its angle, so that its sign is lost.

    Edges count alike whatever their contrast, and what a whole neighbourhood shares is removed.
    """
    smooth = cv2.GaussianBlur(image, (0, 0), 0.7)
    x, y = cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1)
    energy = x * x + y * y
    energy += np.median(energy[::3, ::3]) + energy.mean() / 50 + 1e-6
    field = cv2.merge([(x * x - y * y) / energy, 2 * x * y / energy])
    return field - cv2.blur(field, (15, 15))


def scaled_to(size: Size, side: float) -> Size:
    """That shape, with the area of a square of that side."""
    scale = side / math.sqrt(size.width * size.height)
    return Size(max(round(size.width * scale), 1), max(round(size.height * scale), 1))


def resized(image: Array, size: Size) -> Array:
    shrinks = size.width < image.shape[1]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
