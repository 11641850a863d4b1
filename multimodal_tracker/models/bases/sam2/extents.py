"""Between masks (..., G, G) of logits and corners (..., 4) that run from 0 to 1 across them."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional as F

from multimodal_tracker.models.bases.sam2.glimpses import cell_centres, centre_and_size

MASK_STRIDE = 4
_LOGITS_A_CELL = 8.0


def corners_of(masks: Tensor) -> Tensor:
    """To the crop's pixel; inverted where no logit is positive."""
    profiles = torch.stack([masks.amax(-2), masks.amax(-1)], dim=-2)
    fine = F.interpolate(profiles.flatten(0, -3), scale_factor=MASK_STRIDE, mode="linear")
    is_empty = fine.unflatten(0, masks.shape[:-2]) <= 0
    side = is_empty.shape[-1]
    centres = cell_centres(side, masks)
    first = (centres - 0.5 / side).masked_fill(is_empty, 1).amin(-1)
    last = (centres + 0.5 / side).masked_fill(is_empty, 0).amax(-1)
    return torch.cat([first, last], dim=-1)


def fence(corners: Tensor, growth: float, side: int) -> Tensor:
    """(B, side, side) to add to logits: 0 within the grown box, and falling steeply beyond it."""
    beyond = _beyond(corners, growth, side).clamp(min=0)
    return -_LOGITS_A_CELL * (beyond[:, None, :, 0] + beyond[:, :, None, 1])


def confined(masks: Tensor, corners: Tensor) -> Tensor:
    """Masks (B, G, G) that end at the box's edges, wherever in a cell those lie."""
    beyond = _beyond(corners, 1.0, masks.shape[-1])
    return masks.minimum(-_LOGITS_A_CELL * beyond[:, None, :, 0].maximum(beyond[:, :, None, 1]))


def _beyond(corners: Tensor, growth: float, side: int) -> Tensor:
    """(B, side, 2): how many cells each column and row is outside the grown box."""
    centre, size = centre_and_size(corners[:, None])
    return side * ((cell_centres(side, corners)[:, None] - centre).abs() - growth * size / 2)
