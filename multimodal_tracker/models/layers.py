"""Layers that belong to no single architecture."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# Added to an attention logit to hide its key; finite in half precision too.
_HIDDEN = -1e4

# How a prompt changes tokens between a base's layers.
Hook = Callable[[Tensor], Tensor]


def unchanged(tokens: Tensor) -> Tensor:
    return tokens


class Mlp(nn.Module):
    """`depth` linear layers with an activation between them."""

    def __init__(
        self,
        width_in: int,
        hidden: int,
        width_out: int,
        depth: int = 2,
        activation: Callable[[Tensor], Tensor] = F.relu,
    ) -> None:
        super().__init__()
        self.proj_in = nn.Linear(width_in, hidden)
        self.layers = nn.ModuleList(nn.Linear(hidden, hidden) for _ in range(depth - 2))
        self.proj_out = nn.Linear(hidden, width_out)
        self.activation = activation

    def forward(self, x: Tensor) -> Tensor:
        for layer in (self.proj_in, *self.layers):
            x = self.activation(layer(x))
        return self.proj_out(x)


class LayerNorm2d(nn.LayerNorm):
    """Layer norm over the channels of (B, C, H, W)."""

    def __init__(self, channels: int, eps: float = 1e-6) -> None:
        super().__init__(channels, eps)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def chained(first: nn.Module, second: nn.Module, x: Tensor) -> Tensor:
    """Two linear layers or 1x1 convolutions on the last axis, for the price of one."""
    inner, outer = (layer.get_parameter("weight").flatten(1) for layer in (first, second))
    bias = F.linear(first.get_parameter("bias"), outer, second.get_parameter("bias"))
    return F.linear(x, outer @ inner, bias)


def pointwise(conv: nn.Module, x: Tensor) -> Tensor:
    """A 1x1 convolution on the last axis, which needs no transposing and can run in int8."""
    return F.linear(x, conv.get_parameter("weight").flatten(1), conv.get_parameter("bias"))


class FrozenBatchNorm(nn.Module):
    """Batch norm on stored statistics, so that no result depends on how a batch is shared out."""

    EPSILON = 1e-5
    running_mean: Tensor
    running_var: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.zeros(channels))
        self.register_buffer("running_mean", torch.zeros(channels))
        self.register_buffer("running_var", torch.full((channels,), 1 - self.EPSILON))

    def forward(self, x: Tensor) -> Tensor:
        statistics = self.running_mean, self.running_var
        return F.batch_norm(x, *statistics, self.weight, self.bias, eps=self.EPSILON)


def split_heads(tokens: Tensor, heads: int) -> Tensor:
    """(B, N, C) to (B, heads, N, C / heads)."""
    if heads == 1:  # A view, which exports without a copy
        return tokens[:, None]
    return tokens.unflatten(-1, (heads, -1)).transpose(1, 2)


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    heads: int,
    key_bias: Tensor | None = None,
    scale: float | None = None,
) -> Tensor:
    """Multi-head attention of (B, N, C) to (B, M, C). `key_bias` (B, M) is added to the logits."""
    query, key, value = (split_heads(x, heads) for x in (query, key, value))
    bias = None if key_bias is None else key_bias[:, None, None]
    mixed = F.scaled_dot_product_attention(query, key, value, bias, scale=scale)
    return mixed[:, 0] if heads == 1 else mixed.transpose(1, 2).flatten(2)


def hiding_bias(hidden: Tensor, dtype: torch.dtype) -> Tensor:
    """A `key_bias` that hides the keys where `hidden` is true: how shapes stay fixed."""
    return hidden.to(dtype) * _HIDDEN


class Attention(nn.Module):
    """Attention with its own projections, through `inner` channels."""

    def __init__(self, width: int, inner: int, heads: int, scale: float | None = None) -> None:
        super().__init__()
        self.heads, self.scale = heads, scale
        self.q_proj = nn.Linear(width, inner)
        self.k_proj = nn.Linear(width, inner)
        self.v_proj = nn.Linear(width, inner)
        self.o_proj = nn.Linear(inner, width)

    def forward(
        self, query: Tensor, key: Tensor, value: Tensor, key_bias: Tensor | None = None
    ) -> Tensor:
        projected = self.q_proj(query), self.k_proj(key), self.v_proj(value)
        return self.o_proj(attend(*projected, self.heads, key_bias, self.scale))


def to_tokens(feature_map: Tensor) -> Tensor:
    """(B, C, H, W) to (B, H * W, C)."""
    return feature_map.flatten(2).transpose(1, 2)


def to_map(tokens: Tensor) -> Tensor:
    """(B, S * S, C) to (B, C, S, S)."""
    side = math.isqrt(tokens.shape[1])
    return tokens.transpose(1, 2).unflatten(2, (side, side))


def joined(maps: Sequence[Tensor]) -> Tensor:
    """The templates' maps (B * T, C, h, h) and then the search's (B, C, H, H), as (B, N, C)."""
    batch, channels = maps[-1].shape[:2]
    return torch.cat([to_tokens(each).reshape(batch, -1, channels) for each in maps], dim=1)


def parted(tokens: Tensor, like: Sequence[Tensor]) -> list[Tensor]:
    """The inverse of `joined`, for maps as many and as large as those in `like`."""
    batch, _, channels = tokens.shape
    parts = tokens.split([len(each) // batch * each.shape[-1] ** 2 for each in like], dim=1)
    return [
        to_map(part.reshape(len(each), -1, channels))
        for part, each in zip(parts, like, strict=True)
    ]
