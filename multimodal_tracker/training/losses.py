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


def projection_loss(logits: Tensor, true_corners: Tensor) -> Tensor:
    """(B,) for (B, S, S) masks: seen along each axis, a mask should fill its box and no more.

    This is how BoxInst (Tian et al., 2021) learns masks from boxes alone.
    """
    side = logits.shape[-1]
    cells = torch.arange(side, device=logits.device)
    first, last = (side * true_corners[..., None]).chunk(2, dim=1)
    covered = (torch.minimum(last, cells + 1) - torch.maximum(first, cells)).clamp(0, 1)
    seen = torch.stack([logits.amax(1), logits.amax(2)], dim=1).sigmoid()
    dice = 2 * (seen * covered).sum(2) / (seen.square() + covered.square()).sum(2).clamp(min=1e-6)
    return (1 - dice).sum(1)
