"""Cutting a region out of an image at another resolution."""

from __future__ import annotations

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Box, Size
from multimodal_tracker.core.choices import Modality


def warped(image: Array, region: Box, size: Size, interpolation: int = cv2.INTER_LINEAR) -> Array:
    """As padding with zeros, cutting and resizing would give, at a cost set by `size` alone."""
    across, down = region.w / size.width, region.h / size.height
    to_image = np.array(
        [[across, 0, region.x + (across - 1) / 2], [0, down, region.y + (down - 1) / 2]]
    )
    return cv2.warpAffine(image, to_image, size, flags=interpolation | cv2.WARP_INVERSE_MAP)


def interpolation_for(stream: Modality) -> int:
    """Blending depths across an edge would invent points between two surfaces."""
    return cv2.INTER_NEAREST if stream == Modality.DEPTH else cv2.INTER_LINEAR
