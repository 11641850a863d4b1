"""Small pictures of a region, which cost the same at any resolution."""

from __future__ import annotations

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Box, Size, size_of
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.tracking.patches import patch_of


def in_pixels(fractions: Box, size: Size) -> Box:
    return Box(*(np.tile(size, 2) * fractions).tolist())


def view_of(image: Array, stream: Modality, region: Box, size: Size) -> Array | None:
    """The region, given in fractions of the image, as uint8 of that size. None if it is blank."""
    region = in_pixels(region, size_of(image))
    rows, columns = region.slices(size_of(image))
    patch = image[rows, columns]
    if not patch.size:
        return None
    # Averaging four samples a pixel tames aliasing, but would invent depths across an edge.
    is_depth = stream == Modality.DEPTH
    samples = np.multiply(size, 1 if is_depth or region.w < 1.5 * size.width else 2)
    step = region[2:] / samples
    first = np.subtract(region[:2], (columns.start, rows.start)) + (step - 1) / 2
    view = cv2.warpAffine(
        patch,
        np.column_stack([np.diag(step), first]),
        samples.tolist(),
        flags=cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if is_depth else cv2.INTER_LINEAR),
        borderMode=cv2.BORDER_REPLICATE,
    )
    return patch_of(cv2.resize(view, size, interpolation=cv2.INTER_AREA), stream, Box(0, 0, *size))
