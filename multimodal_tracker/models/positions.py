"""Fixed position encodings for square token grids."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_TEMPERATURE = 10_000.0


def grid_cells(side: int) -> Tensor:
    """The (x, y) index of each cell of a grid, row by row: (side * side, 2)."""
    index = torch.arange(side, dtype=torch.float32)
    return torch.cartesian_prod(index, index).flip(-1)


def frequencies(count: int, device: torch.device | None = None) -> Tensor:
    """`count` angular frequencies that fall geometrically from 1."""
    # In older torch, `**` uploads its base, which a CUDA graph's capture forbids.
    return torch.pow(_TEMPERATURE, -torch.arange(count, device=device) / count)


def sines(turns: Tensor, width: int) -> Tensor:
    """DETR's encoding (..., width) of positions (..., 2) from 0 to 1: sine and cosine in turn."""
    angles = 2 * math.pi * turns[..., None] * frequencies(width // 4, turns.device)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(-3)


def sine_grid(side: int, width: int) -> Tensor:
    """The encoding of a whole grid, y first: (side * side, width)."""
    return sines((grid_cells(side).flip(-1) + 1) / side, width)


class AxialRotation(nn.Module):
    """2D rotary encoding of a projection of (B, N, C): whole grids, then `rest` unturned tokens.

    Channels 2i and 2i + 1 turn together. The result has all the even ones first, which changes no
    dot product and spares every copy that interleaving would take.
    """

    cos: Tensor
    sin: Tensor

    def __init__(self, side: int, width: int, grids: int = 1, rest: int = 0) -> None:
        super().__init__()
        angles = (grid_cells(side)[..., None] * frequencies(width // 4)).flatten(1)
        angles = F.pad(angles.repeat(grids, 1), (0, 0, 0, rest))
        self.register_buffer("cos", torch.cat([angles.cos()] * 2, dim=1), persistent=False)
        self.register_buffer("sin", torch.cat([-angles.sin(), angles.sin()], 1), persistent=False)

    def forward(self, projection: nn.Linear, tokens: Tensor) -> Tensor:
        weight, bias = (torch.cat([x[0::2], x[1::2]]) for x in (projection.weight, projection.bias))
        projected = F.linear(tokens, weight, bias)
        even, odd = projected.chunk(2, dim=-1)
        return torch.addcmul(projected * self.cos, torch.cat([odd, even], dim=-1), self.sin)
