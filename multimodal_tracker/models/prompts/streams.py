"""PromptTrack's exchange between RGB and a second stream (section 3.3).

Tensors of both streams are (2 * B, ...): a sample's RGB, then its second stream.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from multimodal_tracker.models.layers import FrozenBatchNorm, Mlp, attend
from multimodal_tracker.models.network import Residual


def paired(rgb: Tensor, second: Tensor) -> Tensor:
    return torch.stack([rgb, second], dim=1).flatten(0, 1)


class PromptShape(NamedTuple):
    """The channels of search tokens, of temporal tokens and inside a generator, and its heads."""

    width: int
    token_width: int
    inner: int
    heads: int


class SpatialPromptGenerator(Residual):
    """SPG: what one stream's search tokens know that the other's temporal tokens do not."""

    def __init__(self, shape: PromptShape, specific: bool) -> None:
        super().__init__()
        self.heads, self.specific = shape.heads, specific
        self.query = nn.Linear(shape.width, shape.inner)
        self.key = nn.Linear(shape.token_width, shape.inner)
        self.value = nn.Linear(shape.token_width, shape.inner)
        self.merge = nn.Linear(shape.inner, shape.inner)
        self.mlp = Mlp(shape.inner, 4 * shape.inner, shape.width, activation=F.gelu)

    @property
    def output(self) -> nn.Linear:
        return self.mlp.proj_out

    def forward(self, search: Tensor, temporal: Tensor) -> Tensor:
        query, key, value = self.query(search), self.key(temporal), self.value(temporal)  # Eq. 7
        common = self.merge(attend(query, key, value, self.heads))  # Eq. 8
        return self.mlp(query - common if self.specific else common)  # Eqs. 9 and 10


class SpatialPromptBlock(nn.Module):
    """MSP: each stream's search tokens gain a prompt made from the other's."""

    def __init__(self, shape: PromptShape, specific: bool) -> None:
        super().__init__()
        self.for_rgb = SpatialPromptGenerator(shape, specific)
        self.for_second = SpatialPromptGenerator(shape, specific)

    def forward(self, search: Tensor, temporal: Tensor) -> Tensor:
        """The prompts (2 * B, N, C) to add to `search`."""
        for_rgb = self.for_rgb(search[1::2], temporal[0::2])  # Eq. 5
        for_second = self.for_second(search[0::2], temporal[1::2])  # Eq. 6
        return paired(for_rgb, for_second)


class StreamFusion(nn.Module):
    """Both streams' maps (2 * B, C, H, W) as one, for the head. At first it is RGB's."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(2 * width, width, 3, padding=1)
        self.norm = FrozenBatchNorm(width)
        nn.init.zeros_(self.conv.weight)
        nn.init.zeros_(self.conv.get_parameter("bias"))
        nn.init.eye_(self.conv.weight.detach()[:, :, 1, 1])

    def forward(self, maps: Tensor) -> Tensor:
        return self.norm(self.conv(maps.unflatten(0, (-1, 2)).flatten(1, 2)))


class TemporalTokens(nn.Module):
    """The streaming temporal prompt: learnt at first, then carried from each step to the next."""

    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.first = nn.Parameter(0.02 * torch.randn(2, count, width))

    def forward(self, carried: Tensor, is_first: Tensor) -> Tensor:
        """`carried` (B, 2, count, C) and `is_first` (B,) to both streams' (2 * B, count, C)."""
        carried = carried.to(self.first.dtype)
        return torch.where(is_first[:, None, None, None], self.first, carried).flatten(0, 1)
