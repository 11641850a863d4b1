"""The target's motion between two images, from the optical flow of points on it."""

from __future__ import annotations

import math

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array, Mask
from multimodal_tracker.core.box import Box, size_of
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.tracking.patches import patch_of


def seeds(box: Box, mask: Mask | None) -> Array:
    cells = (np.arange(8) + 0.5) / 8
    return np.stack(np.meshgrid(cells, cells), -1).reshape(-1, 2) * box[2:] + box[:2]


def flow(
    before: Array, after: Array, stream: Modality, box: Box, points: Array
) -> tuple[Box, Array] | None:
    region = Box.from_center(*box.center, 3 * box.w, 3 * box.h).clipped(size_of(before))
    if region.is_empty or before.shape != after.shape:
        return None
    first, second = patch_of(before, stream, region), patch_of(after, stream, region)
    if first is None or second is None:
        return None
    start = (points - [math.floor(region.x), math.floor(region.y)]).astype(np.float32)
    end, found, _ = cv2.calcOpticalFlowPyrLK(first, second, start, start.copy())
    if not found.any():
        return None
    shift = np.median((end - start)[found[:, 0] > 0], axis=0)
    return box.shifted(*shift.tolist()), points + shift
