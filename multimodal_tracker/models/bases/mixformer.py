"""MixFormer (Cui et al., 2022) on CvT-21, with its score branch."""

from __future__ import annotations

from collections import OrderedDict
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from multimodal_tracker.models.bases.boxes import BoxEstimate, BoxNetwork, BoxStep
from multimodal_tracker.models.heads import CornerHead, tower_renames
from multimodal_tracker.models.layers import (
    Attention,
    FrozenBatchNorm,
    Hook,
    LayerNorm2d,
    Mlp,
    attend,
    joined,
    parted,
    to_tokens,
)
from multimodal_tracker.models.overlap import to_corners
from multimodal_tracker.models.prompts.geometry import Scale
from multimodal_tracker.models.spec import ModelSpec


class _Shape(NamedTuple):
    width_in: int
    width: int
    depth: int
    heads: int
    kernel: int
    stride: int
    padding: int


_SHAPES = (
    _Shape(3, 64, 1, 1, 7, 4, 2),
    _Shape(64, 192, 4, 3, 3, 2, 1),
    _Shape(192, 384, 16, 6, 3, 2, 1),
)
_WIDTH, _HEADS = _SHAPES[-1].width, _SHAPES[-1].heads
_STRIDE = 16
_POOLED_SIDE = 4


def _quick_gelu(x: Tensor) -> Tensor:
    return x * torch.sigmoid(1.702 * x)


def _embedding(shape: _Shape) -> nn.Module:
    conv = nn.Conv2d(shape.width_in, shape.width, shape.kernel, shape.stride, shape.padding)
    return nn.Sequential(OrderedDict(proj=conv, norm=LayerNorm2d(shape.width, eps=1e-5)))


class _Projection(nn.Module):
    """Queries, keys or values: a depthwise convolution of each image, then a linear layer."""

    def __init__(self, width: int, stride: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(width, width, 3, stride, padding=1, groups=width, bias=False)
        self.bn = FrozenBatchNorm(width)
        self.linear = nn.Linear(width, width)

    def forward(self, maps: list[Tensor]) -> tuple[Tensor, int]:
        """The tokens, and how many of them are the templates'."""
        maps = [self.bn(self.conv(each)) for each in maps]
        tokens = self.linear(joined(maps))
        return tokens, tokens.shape[1] - maps[-1].shape[-1] ** 2


class _MixedAttentionBlock(nn.Module):
    """Templates attend to templates, and the search crop to everything."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.scale = heads, width**-0.5
        self.norm1 = nn.LayerNorm(width)
        self.q, self.k, self.v = (_Projection(width, stride) for stride in (1, 2, 2))
        self.proj = nn.Linear(width, width)
        self.norm2 = nn.LayerNorm(width)
        self.mlp = Mlp(width, 4 * width, width, activation=_quick_gelu)

    def forward(self, x: Tensor, like: list[Tensor]) -> Tensor:
        maps = parted(self.norm1(x), like)
        (query, asking), (key, asked), (value, _) = self.q(maps), self.k(maps), self.v(maps)
        mixed = [
            attend(
                query[:, :asking], key[:, :asked], value[:, :asked], self.heads, None, self.scale
            ),
            attend(query[:, asking:], key, value, self.heads, None, self.scale),
        ]
        x = x + self.proj(torch.cat(mixed, dim=1))
        return x + self.mlp(self.norm2(x))


class _Stage(nn.Module):
    def __init__(self, shape: _Shape) -> None:
        super().__init__()
        self.patch_embed = _embedding(shape)
        self.blocks = nn.ModuleList(
            _MixedAttentionBlock(shape.width, shape.heads) for _ in range(shape.depth)
        )

    def forward(self, maps: list[Tensor], before: Hook) -> list[Tensor]:
        maps = [self.patch_embed(each) for each in maps]
        x = joined(maps)
        for block in self.blocks:
            x = block(before(x), maps)
        return parted(x, maps)


def precise_roi_pool(features: Tensor, corners: Tensor, bins: int) -> Tensor:
    """The mean of bilinearly interpolated (B, C, S, S) over each bin of a box: (B, C, bins, bins).

    `corners` (B, 4) are in cells, whose values lie at whole numbers.
    """
    first, last = corners[:, :2, None], corners[:, 2:, None]
    length = (last - first).clamp(min=0) / bins
    edges = first + length * torch.arange(bins + 1, device=corners.device)
    # The integral of each cell's triangular weight up to each edge
    reach = (edges[..., None] - torch.arange(features.shape[-1], device=edges.device)).clamp(-1, 1)
    integral = reach - reach * reach.abs() / 2
    weights = (integral[:, :, 1:] - integral[:, :, :-1]) / length[..., None].clamp(min=1e-6)
    across, down = weights.to(features.dtype)[:, None].unbind(2)
    return down @ features @ across.transpose(2, 3)


class ScoreBranch(nn.Module):
    """One token looks inside the box, then at the first template, and says if they match."""

    def __init__(self) -> None:
        super().__init__()
        self.score_token = nn.Parameter(torch.zeros(1, 1, _WIDTH))
        self.norm1 = nn.LayerNorm(_WIDTH)
        self.looks = nn.ModuleList(
            Attention(_WIDTH, _WIDTH, _HEADS, scale=_WIDTH**-0.5) for _ in range(2)
        )
        self.norm2 = nn.ModuleList(nn.LayerNorm(_WIDTH) for _ in range(2))
        self.score_head = Mlp(_WIDTH, _WIDTH, 1, depth=3)

    def forward(self, search: Tensor, template: Tensor, corners: Tensor) -> Tensor:
        """A logit (B,) for `corners` (B, 4), which are fractions of the search crop."""
        inside = precise_roi_pool(search, corners * search.shape[-1], _POOLED_SIDE)
        x = self.norm1(self.score_token).expand(len(search), -1, -1)
        for look, norm, seen in zip(self.looks, self.norm2, (inside, template), strict=True):
            x = norm(look(x, to_tokens(seen), to_tokens(seen)))
        return self.score_head(x).flatten()


class MixFormer(BoxNetwork):
    """Three stages mix the first template, the online template and the search crop."""

    renames: ClassVar = {
        r"^backbone\.(norm|head)\.": None,
        r"^backbone\.stage": "stages.",
        r"\.attn\.conv_proj_([qkv])\.": r".\1.",
        r"\.attn\.proj_([qkv])\.": r".\1.linear.",
        r"\.attn\.": ".",
        r"\.fc1\.|\.layers\.0\.": ".proj_in.",
        r"\.fc2\.|\.layers\.2\.": ".proj_out.",
        r"\.layers\.1\.": ".layers.0.",
        r"^score_branch\.proj_([qkv])\.(\d)\.": r"score_branch.looks.\2.\1_proj.",
        r"^score_branch\.proj\.(\d)\.": r"score_branch.looks.\1.o_proj.",
        **tower_renames(tl="top_left", br="bottom_right"),
    }

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self.stages = nn.ModuleList(_Stage(shape) for shape in _SHAPES)
        self.head = CornerHead(_WIDTH, spec.search_size // _STRIDE)
        self.score_branch = ScoreBranch()
        self.add_geometry(*(Scale(_embedding(x), x.stride, x.width, x.depth) for x in _SHAPES))

    def forward(self, step: BoxStep) -> BoxEstimate:
        maps, geometry = self.images(step), self.geometry(step)
        for stage in self.stages:
            maps = stage(maps, geometry)
        templates, search = maps
        box = self.head(search)
        if not self.spec.score_branch:
            return BoxEstimate(box, torch.ones_like(box[:, 0]))
        logit = self.score_branch(search, templates[:: self.spec.templates], to_corners(box))
        return BoxEstimate(box, logit.float().sigmoid())
