"""The image encoder: Hiera and its feature pyramid."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from multimodal_tracker.models.layers import Mlp, attend, pointwise

WIDTH = 256
STRIDE = 16


class _Stage(NamedTuple):
    width: int
    depth: int
    heads: int
    window: int


_STAGES = (_Stage(96, 1, 1, 8), _Stage(192, 2, 2, 4), _Stage(384, 7, 4, 14), _Stage(768, 2, 8, 7))
_GLOBAL_BLOCKS = (5, 7, 9)


def _pool(x: Tensor) -> Tensor:
    """Halve (B, H, W, C) by maximum."""
    return F.max_pool2d(x.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)


def _split_windows(x: Tensor, count: int) -> Tensor:
    """(B, S, S, C) to (B * count * count, S / count, S / count, C)."""
    batch, side, _, width = x.shape
    window = side // count
    tiles = x.reshape(batch * count, window, count, window * width).transpose(1, 2)
    return tiles.reshape(-1, window, window, width)


def _join_windows(x: Tensor, count: int) -> Tensor:
    """The inverse of `_split_windows`."""
    _, window, _, width = x.shape
    rows = x.reshape(-1, count, window, window * width).transpose(1, 2)
    return rows.reshape(-1, count * window, count * window, width)


class _PoolingAttention(nn.Module):
    """Self-attention within (B, S, S, C). Where it widens, it also halves the queries' grid."""

    def __init__(self, width_in: int, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.pools = width_in != width
        self.qkv = nn.Linear(width_in, 3 * width)
        self.proj = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        # Three products, since ONNX Runtime would copy the thirds of one.
        weights, biases = (each.unflatten(0, (3, -1)) for each in self.qkv.parameters())
        query, key, value = (F.linear(x, weights[part], biases[part]) for part in range(3))
        if self.pools:
            query = _pool(query)
        mixed = attend(query.flatten(1, 2), key.flatten(1, 2), value.flatten(1, 2), self.heads)
        return self.proj(mixed.reshape(query.shape))


class _Block(nn.Module):
    def __init__(self, width_in: int, width: int, heads: int, window: int | None) -> None:
        super().__init__()
        self.window = window
        self.layer_norm1 = nn.LayerNorm(width_in, eps=1e-6)
        self.attn = _PoolingAttention(width_in, width, heads)
        self.proj = nn.Linear(width_in, width) if self.attn.pools else None
        self.layer_norm2 = nn.LayerNorm(width, eps=1e-6)
        self.mlp = Mlp(width, 4 * width, width, activation=F.gelu)

    def forward(self, x: Tensor) -> Tensor:
        normed = self.layer_norm1(x)
        count = x.shape[1] // self.window if self.window else 1
        if self.proj is not None:
            x = _pool(self.proj(normed))
        x = x + _join_windows(self.attn(_split_windows(normed, count)), count)
        return x + self.mlp(self.layer_norm2(x))


class ImageEncoder(nn.Module):
    """Images (B, 3, S, S) to maps (B, h, h, C) at strides 4, 8 and 16.

    The last has `WIDTH` channels. The others still lack their `convs`, which the decoder chains
    with its own. S is a multiple of 224, which every window divides, so nothing is padded.
    """

    stretch: Tensor

    def __init__(self, input_size: int) -> None:
        super().__init__()
        first = _STAGES[0]
        self.patch_embed = nn.Conv2d(3, first.width, 7, stride=4, padding=3)
        self.pos_embed = nn.Parameter(torch.zeros(1, first.width, 7, 7))
        self.pos_embed_window = nn.Parameter(torch.zeros(1, first.width, 8, 8))
        # Bicubic resizing as a matrix: old ONNX releases take minutes to fold a constant Resize.
        stretch = F.interpolate(torch.eye(7)[None, None], (input_size // 4, 7), mode="bicubic")
        self.register_buffer("stretch", stretch[0, 0], persistent=False)
        self.blocks = nn.ModuleList()
        self.stage_ends = []
        source = first
        for stage in _STAGES:
            for _ in range(stage.depth):
                window = None if len(self.blocks) in _GLOBAL_BLOCKS else source.window
                self.blocks.append(_Block(source.width, stage.width, stage.heads, window))
                source = stage
            self.stage_ends.append(len(self.blocks) - 1)
        self.convs = nn.ModuleList(nn.Conv2d(stage.width, WIDTH, 1) for stage in _STAGES[::-1])

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x = self.patch_embed(image)
        repeats = x.shape[-1] // self.pos_embed_window.shape[-1]
        position = self.stretch @ self.pos_embed @ self.stretch.T
        x = (x + (position + self.pos_embed_window.tile(repeats, repeats))).permute(0, 2, 3, 1)
        stages = []
        for index, block in enumerate(self.blocks):
            x = block(x)
            if index in self.stage_ends:
                stages.append(x)
        by4, by8, by16, by32 = stages
        coarse, fine, *_ = self.convs
        by32 = pointwise(coarse, by32)[:, :, None, :, None].expand(-1, -1, 2, -1, 2, -1)
        by16 = pointwise(fine, by16)
        return by4, by8, by16 + by32.reshape(by16.shape)
