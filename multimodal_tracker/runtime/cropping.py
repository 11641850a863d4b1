"""A region of an image as SAM 2.1's input, resized on the device that runs the network."""

from __future__ import annotations

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from multimodal_tracker.core.arrays import Array


def resized(patch: Array, side: int, device: torch.device) -> Tensor:
    """An (H, W, 3) or (H, W) uint8 patch as (1, side, side, 3) uint8."""
    if device.type == "cpu":
        # A copy by OpenCV or NumPy, since one by torch would leave its threads spinning.
        packed = cv2.cvtColor(patch, cv2.COLOR_GRAY2RGB) if patch.ndim == 2 else patch.copy()
        return _interpolated(torch.from_numpy(packed), side)
    pinned = torch.empty(np.atleast_3d(patch).shape, dtype=torch.uint8, pin_memory=True)
    pinned.numpy()[...] = np.atleast_3d(patch)
    crop = _interpolated(pinned.to(device, non_blocking=True).float(), side)
    return crop.round_().clamp_(0, 255).byte().expand(-1, -1, -1, 3)


def _interpolated(pixels: Tensor, side: int) -> Tensor:
    planes = pixels[None].permute(0, 3, 1, 2)
    return F.interpolate(planes, (side, side), mode="bicubic", antialias=True).permute(0, 2, 3, 1)
