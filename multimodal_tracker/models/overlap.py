"""How far boxes overlap. Corners are (..., 4): left, top, right and bottom."""

from __future__ import annotations

import torch
from torch import Tensor

_LEAST_AREA = 1e-6


def to_corners(boxes: Tensor) -> Tensor:
    """From centre x, centre y, width and height."""
    centre, size = boxes.chunk(2, dim=-1)
    return torch.cat([centre - size / 2, centre + size / 2], dim=-1)


def iou(a: Tensor, b: Tensor) -> Tensor:
    shared, union = _shared_and_union(a, b)
    return shared / union


def generalised_iou(a: Tensor, b: Tensor) -> Tensor:
    """From -1 to 1. Unlike IoU, it goes on falling as boxes move apart (Rezatofighi et al.)."""
    shared, union = _shared_and_union(a, b)
    hull = _area(torch.minimum(a[..., :2], b[..., :2]), torch.maximum(a[..., 2:], b[..., 2:]))
    return shared / union - 1 + union / hull.clamp(min=_LEAST_AREA)


def _area(first: Tensor, last: Tensor) -> Tensor:
    width, height = (last - first).clamp(min=0).unbind(-1)
    return width * height


def _shared_and_union(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    shared = _area(torch.maximum(a[..., :2], b[..., :2]), torch.minimum(a[..., 2:], b[..., 2:]))
    union = _area(a[..., :2], a[..., 2:]) + _area(b[..., :2], b[..., 2:]) - shared
    return shared, union.clamp(min=_LEAST_AREA)
