"""Losses on one batch. Each is a mean over samples, so it does not matter how they are shared."""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from multimodal_tracker.models.overlap import generalised_iou, iou, to_corners
from multimodal_tracker.models.positions import grid_cells

_LEAST_OVERLAP = 0.7
_TINY = 1e-12


def box_losses(boxes: Tensor, true_corners: Tensor) -> dict[str, Tensor]:
    """GIoU and L1 of (B, 4) centres and sizes; `iou` is there to be watched."""
    corners = to_corners(boxes)
    return {
        "giou": (1 - generalised_iou(corners, true_corners)).mean(),
        "l1": F.l1_loss(corners, true_corners),
        "iou": iou(corners.detach(), true_corners).mean(),
    }


def focal_loss(scores: Tensor, true_corners: Tensor) -> Tensor:
    """CornerNet's weighted focal loss of a (B, N) score map, with one true cell a sample."""
    heat = heat_map(true_corners, math.isqrt(scores.shape[1]))
    hit = (1 - scores) ** 2 * (scores + _TINY).log()
    miss = (1 - heat) ** 4 * scores**2 * (1 - scores + _TINY).log()
    return -torch.where(heat == 1, hit, miss).sum(1).mean()


def heat_map(corners: Tensor, side: int) -> Tensor:
    """(B, side * side): a Gaussian that is 1 at the rounded centre, as OSTrack trains on."""
    first, last = (side * corners).chunk(2, dim=1)
    centre = ((first + last) / 2).round().clamp(0, side - 1)
    radius = _radius(*(last - first).unbind(1)).floor().clamp(min=0)[:, None]
    offsets = grid_cells(side).to(corners.device) - centre[:, None]
    gaussian = torch.exp(-offsets.square().sum(2) / (2 * ((2 * radius + 1) / 6) ** 2))
    return gaussian * (offsets.abs().amax(2) <= radius)


def _radius(w: Tensor, h: Tensor) -> Tensor:
    """CornerNet's radius for that overlap. Of its three roots, this one is always the least."""
    reach = _LEAST_OVERLAP * (w + h)
    return (reach**2 + 4 * _LEAST_OVERLAP * (1 - _LEAST_OVERLAP) * w * h).sqrt() - reach
