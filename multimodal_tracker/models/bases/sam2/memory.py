"""Encoding a crop and its mask as a template, and attending to earlier templates."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from multimodal_tracker.models.bases.sam2.encoder import WIDTH
from multimodal_tracker.models.layers import (
    LayerNorm2d,
    attend,
    chained,
    hiding_bias,
    pointwise,
)
from multimodal_tracker.models.positions import AxialRotation, frequencies, sine_grid

MEMORY_WIDTH = 64
MAX_TEMPLATES = 7
MAX_POINTERS = 16
_LAYERS = 4
POINTER_TOKENS = WIDTH // MEMORY_WIDTH


class Memory(NamedTuple):
    """What a step is told of its target, in K template slots and P pointer slots.

    An age counts steps into the past, and a negative one marks an empty slot. A template's age is
    0 for the one that the user marked, else from 1 to `MAX_TEMPLATES` - 1.
    """

    templates: Tensor  # (B, K, N, MEMORY_WIDTH)
    template_ages: Tensor  # (B, K) int64
    pointers: Tensor  # (B, P, WIDTH)
    pointer_ages: Tensor  # (B, P) int64
    glimpses: Tensor  # For the head: see `Evidence`


class _Keys(NamedTuple):
    keys: Tensor
    values: Tensor
    bias: Tensor | None
    rotation: AxialRotation


class _Downsampling(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(channels, 4 * channels, 3, stride=2, padding=1)
        self.layer_norm = LayerNorm2d(4 * channels)

    def forward(self, x: Tensor) -> Tensor:
        return F.gelu(self.layer_norm(self.conv(x)))


class _ConvNextBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.depthwise_conv = nn.Conv2d(WIDTH, WIDTH, 7, padding=3, groups=WIDTH)
        self.layer_norm = nn.LayerNorm(WIDTH, eps=1e-6)
        self.pointwise_conv1 = nn.Linear(WIDTH, 4 * WIDTH)
        self.pointwise_conv2 = nn.Linear(4 * WIDTH, WIDTH)
        self.scale = nn.Parameter(torch.ones(WIDTH))

    def forward(self, x: Tensor) -> Tensor:
        mixed = self.layer_norm(self.depthwise_conv(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1))
        return x + self.scale * self.pointwise_conv2(F.gelu(self.pointwise_conv1(mixed)))


class MemoryEncoder(nn.Module):
    """Features (B, S / 16, S / 16, WIDTH) and a 0..1 mask (B, 1, S, S) to a template."""

    def __init__(self) -> None:
        super().__init__()
        self.mask_downsampler = nn.Sequential(*(_Downsampling(4**level) for level in range(4)))
        self.mask_projection = nn.Conv2d(WIDTH, WIDTH, 1)
        self.feature_projection = nn.Conv2d(WIDTH, WIDTH, 1)
        self.memory_fuser = nn.Sequential(_ConvNextBlock(), _ConvNextBlock())
        self.projection = nn.Conv2d(WIDTH, MEMORY_WIDTH, 1)

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        outline = self.mask_downsampler(20 * mask - 10).permute(0, 2, 3, 1)
        both = pointwise(self.feature_projection, features) + pointwise(
            self.mask_projection, outline
        )
        return pointwise(self.projection, self.memory_fuser(both)).flatten(1, 2)


class _RotaryAttention(nn.Module):
    """Attention with one head, which lets values be mixed first and projected once afterwards."""

    def __init__(self, key_width: int) -> None:
        super().__init__()
        self.q_proj = nn.Linear(WIDTH, WIDTH)
        self.k_proj = nn.Linear(key_width, WIDTH)
        self.v_proj = nn.Linear(key_width, WIDTH)
        self.o_proj = nn.Linear(WIDTH, WIDTH)

    def forward(self, query: Tensor, rotation: AxialRotation, keys: _Keys) -> Tensor:
        query, key = rotation(self.q_proj, query), keys.rotation(self.k_proj, keys.keys)
        return chained(self.v_proj, self.o_proj, attend(query, key, keys.values, 1, keys.bias))


class _MemoryLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.self_attn = _RotaryAttention(WIDTH)
        self.cross_attn_image = _RotaryAttention(MEMORY_WIDTH)
        self.linear1 = nn.Linear(WIDTH, 2048)
        self.linear2 = nn.Linear(2048, WIDTH)
        self.layer_norm1 = nn.LayerNorm(WIDTH)
        self.layer_norm2 = nn.LayerNorm(WIDTH)
        self.layer_norm3 = nn.LayerNorm(WIDTH)

    def forward(self, x: Tensor, rotation: AxialRotation, remembered: _Keys) -> Tensor:
        normed = self.layer_norm1(x)
        x = x + self.self_attn(normed, rotation, _Keys(normed, normed, None, rotation))
        x = x + self.cross_attn_image(self.layer_norm2(x), rotation, remembered)
        return x + self.linear2(F.relu(self.linear1(self.layer_norm3(x))))


class MemoryAttention(nn.Module):
    """Makes a crop's tokens (B, N, WIDTH) aware of the target in `Memory`."""

    search_at: Tensor
    template_at: Tensor
    age_frequencies: Tensor

    def __init__(self, side: int, templates: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_MemoryLayer() for _ in range(_LAYERS))
        self.layer_norm = nn.LayerNorm(WIDTH)
        self.rotation = AxialRotation(side, WIDTH)
        self.memory_rotation = AxialRotation(side, WIDTH, templates, MAX_POINTERS * POINTER_TOKENS)
        self.no_memory_embedding = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.template_age_embedding = nn.Parameter(torch.zeros(MAX_TEMPLATES, 1, 1, MEMORY_WIDTH))
        self.pointer_age_projection = nn.Linear(WIDTH, MEMORY_WIDTH)
        self.register_buffer("search_at", 0.1 * sine_grid(side, WIDTH), persistent=False)
        self.register_buffer("template_at", sine_grid(side, MEMORY_WIDTH), persistent=False)
        per_step = frequencies(WIDTH // 4).repeat_interleave(2) / (MAX_POINTERS - 1)
        self.register_buffer("age_frequencies", per_step, persistent=False)

    def forward(self, tokens: Tensor, memory: Memory) -> Tensor:
        remembered = self._unpack(memory)
        x = tokens + self.search_at
        for layer in self.layers:
            x = layer(x, self.rotation, remembered)
        is_first_step = memory.template_ages[:, :1, None] < 0
        return torch.where(is_first_step, tokens + self.no_memory_embedding, self.layer_norm(x))

    def _unpack(self, memory: Memory) -> _Keys:
        """Every template's tokens, then four tokens a pointer."""
        templates, template_ages, pointers, pointer_ages, _ = memory
        templates = templates.to(self.search_at.dtype)
        pointers = pointers.to(templates.dtype).unflatten(-1, (-1, MEMORY_WIDTH))
        # The table's last row is the marked template's.
        rows = torch.where(template_ages > 0, template_ages - 1, MAX_TEMPLATES - 1)
        template_at = self.template_at + self.template_age_embedding[:, 0][rows]
        angles = pointer_ages[..., None].to(pointers.dtype) * self.age_frequencies
        pointer_at = self.pointer_age_projection(torch.cat([angles.sin(), angles.cos()], dim=-1))

        def in_a_row(of_templates: Tensor, of_pointers: Tensor) -> Tensor:
            return torch.cat([of_templates.flatten(1, 2), of_pointers.flatten(1, 2)], dim=1)

        ages = in_a_row(
            template_ages[..., None].expand(templates.shape[:3]),
            pointer_ages[..., None].expand(pointers.shape[:3]),
        )
        return _Keys(
            in_a_row(templates + template_at, pointers + pointer_at[:, :, None]),
            in_a_row(templates, pointers),
            hiding_bias(ages < 0, templates.dtype),
            self.memory_rotation,
        )
