"""Cutting a region out of an image at another resolution."""

from __future__ import annotations

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Box, Size


def warped(image: Array, region: Box, size: Size, interpolation: int = cv2.INTER_LINEAR) -> Array:
    """As padding with zeros, cutting and resizing would give, at a cost set by `size` alone."""
    across, down = region.w / size.width, region.h / size.height
    to_image = np.array(
        [[across, 0, region.x + (across - 1) / 2], [0, down, region.y + (down - 1) / 2]]
    )
    return cv2.warpAffine(image, to_image, size, flags=interpolation | cv2.WARP_INVERSE_MAP)
