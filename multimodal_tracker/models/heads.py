"""From search features to a box: OSTrack's centre head and STARK's corner head.

Boxes are centre x, centre y, width and height, as fractions of the search crop.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn

from multimodal_tracker.models.layers import FrozenBatchNorm
from multimodal_tracker.models.positions import grid_cells

_MARGIN = 1e-4


def _tower(width_in: int, width: int, width_out: int, first_answer: float = 0.0) -> nn.Sequential:
    """Four convolutions, each half as wide as the last, and a projection."""
    stages = []
    for halvings in range(4):
        conv = nn.Conv2d(width_in, width_in := width >> halvings, 3, padding=1)
        nn.init.kaiming_normal_(conv.weight)
        stages.append(nn.Sequential(conv, FrozenBatchNorm(width_in), nn.ReLU()))
    projection = nn.Conv2d(width_in, width_out, 1)
    nn.init.normal_(projection.weight, std=0.02)
    nn.init.constant_(projection.get_parameter("bias"), first_answer)
    return nn.Sequential(*stages, projection)


def tower_renames(**towers: str) -> dict[str, str | None]:
    """The official checkpoints call a tower's layers conv1_ctr to conv5_ctr, and so on."""
    return {
        rf"^box_head\.conv{layer + 1}_{theirs}\.": f"head.{ours}.{layer}."
        for theirs, ours in towers.items()
        for layer in range(5)
    }


class CentreMaps(NamedTuple):
    """For each of N cells: whether the target's centre is there, and its box if so."""

    score: Tensor  # (B, N)
    size: Tensor  # (B, N, 2)
    offset: Tensor  # (B, N, 2), in cells


class CentreHead(nn.Module):
    """Scores every cell as the target's centre."""

    cells: Tensor
    window: Tensor

    def __init__(self, width_in: int, width: int, side: int) -> None:
        super().__init__()
        self.side = side
        # From scratch, the head learns far sooner if it starts near its usual answers.
        self.score = _tower(width_in, width, 1, first_answer=-2.5)
        self.size = _tower(width_in, width, 2, first_answer=-1.0)
        self.offset = _tower(width_in, width, 2)
        hann = torch.hann_window(side + 2, periodic=False)[1:-1]
        self.register_buffer("window", torch.outer(hann, hann).flatten(), persistent=False)
        self.register_buffer("cells", grid_cells(side), persistent=False)

    def forward(self, features: Tensor) -> CentreMaps:
        score, size, offset = (
            tower(features).flatten(2).transpose(1, 2).float()
            for tower in (self.score, self.size, self.offset)
        )
        return CentreMaps(self._share(score[..., 0]), self._share(size), offset)

    def _share(self, logits: Tensor) -> Tensor:
        shares = logits.sigmoid()
        return shares if self.training else shares.clamp(_MARGIN, 1 - _MARGIN)

    def best(self, maps: CentreMaps, *, windowed: bool) -> tuple[Tensor, Tensor]:
        """The best cell's box (B, 4) and score (B,). The window favours the crop's middle."""
        merit = maps.score * self.window if windowed else maps.score
        centre = (self.cells + maps.offset) / self.side
        answers = torch.cat([centre, maps.size, maps.score[..., None]], dim=-1)
        best = answers.gather(1, merit.argmax(1)[:, None, None].expand(-1, -1, 5))[:, 0]
        return best[:, :4], best[:, 4]


class CornerHead(nn.Module):
    """Takes each of two corners as the expectation of a distribution over the cells."""

    cells: Tensor

    def __init__(self, width: int, side: int) -> None:
        super().__init__()
        self.side = side
        self.top_left = _tower(width, width, 1)
        self.bottom_right = _tower(width, width, 1)
        self.register_buffer("cells", grid_cells(side), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        first, last = (
            (tower(features).flatten(1).float().softmax(1)[..., None] * self.cells).sum(1)
            for tower in (self.top_left, self.bottom_right)
        )
        return torch.cat([(first + last) / 2, last - first], dim=1) / self.side
