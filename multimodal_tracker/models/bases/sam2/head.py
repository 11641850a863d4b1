"""The trained head beside the mask decoder, and the prompts that bring it the second stream.

A mask shows what is visible, and may take in a neighbour. The head gives the whole object's box
and the chance that it is on the target. It is convolutional, so it fits a crop of any size.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from multimodal_tracker.models.bases.sam2 import glimpses
from multimodal_tracker.models.bases.sam2.decoder import CANDIDATES
from multimodal_tracker.models.bases.sam2.encoder import WIDTH
from multimodal_tracker.models.bases.sam2.extents import corners_of, fence
from multimodal_tracker.models.bases.sam2.glimpses import cell_grid, centre_and_size
from multimodal_tracker.models.layers import Mlp, to_map, to_tokens, unchanged
from multimodal_tracker.models.overlap import iou, to_corners
from multimodal_tracker.models.prompts.clouds import Cloud
from multimodal_tracker.models.prompts.geometry import GeometryPrompts, Scale
from multimodal_tracker.models.prompts.streams import PromptShape, SpatialPromptBlock, paired
from multimodal_tracker.models.spec import ModelSpec

MASKS = CANDIDATES - 1  # The decoder's first answers only a box.
VIEWS = 2  # The marked one and the newest
_FINE, _COARSE, _TOKEN = 32, 64, 32
_DILATIONS = (1, 2, 3)
_BANDS = 4  # Temporal tokens of a view: its quarters from top to bottom
_GUIDES = 4 * MASKS + MASKS + 5 + VIEWS
_FACTS = MASKS + 3
_NEAR = 1.3


class Evidence(NamedTuple):
    """What the head decides by. Maps are G x G, at a quarter of the crop's resolution."""

    features: Tensor  # (B, N, WIDTH), aware of the target
    masks: Tensor  # (B, MASKS, G, G) logits
    qualities: Tensor  # (B, MASKS)
    presence: Tensor  # (B,), the decoder's logit
    picture: Tensor  # (B, 4, G, G) from 0 to 1: the crop, then the second stream or 0
    expected: Tensor  # (B, 4) corners
    glimpses: Tensor  # (B, VIEWS, CHANNELS, SIDE, SIDE)
    cloud: Cloud


class Verdict(NamedTuple):
    """The answer, and what each of M cells made of it."""

    corners: Tensor  # (B, 4)
    presence: Tensor  # (B,) logit
    centres: Tensor  # (B, M) logits that the target's centre is in the cell
    boxes: Tensor  # (B, M, 4) corners


def _conv(width_in: int, width: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(width_in, width, 3, stride, dilation, dilation)
    nn.init.kaiming_normal_(conv.weight)
    return nn.Sequential(conv, nn.ReLU())


class _Layer(nn.Module):
    """Each token (B, N, _COARSE) hears its neighbours, and the strongest of the whole crop."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(_COARSE)
        self.near = _conv(_COARSE, _COARSE, dilation=dilation)
        self.far = nn.Linear(_COARSE, _COARSE)
        self.merge = nn.Linear(_COARSE, _COARSE)

    def forward(self, tokens: Tensor) -> Tensor:
        near = to_tokens(self.near(to_map(self.norm(tokens))))
        return tokens + self.merge(near * self.far(near.amax(1, keepdim=True)).sigmoid())


class _StreamPrompts(nn.Module):
    """PromptTrack's prompts. The second stream has a small stem where the paper has the base."""

    def __init__(self, specific: bool) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            _conv(4 + 2 * VIEWS + 5 + MASKS + VIEWS, _FINE // 2), _conv(_FINE // 2, _COARSE, 2)
        )
        band = glimpses.SIDE // 2 * glimpses.SIDE // 2 // _BANDS
        self.temporal = nn.ModuleList(nn.Linear(band * width, _TOKEN) for width in (4, 2))
        shape = PromptShape(_COARSE, _TOKEN, inner=_TOKEN, heads=2)
        self.blocks = nn.ModuleList(SpatialPromptBlock(shape, specific) for _ in _DILATIONS)

    def forward(self, evidence: Evidence, guides: Tensor) -> tuple[Tensor, Tensor]:
        """The second stream's search tokens, and both streams' temporal tokens."""
        second, seen = evidence.picture[:, 3:], evidence.glimpses
        alike = glimpses.likeness(F.avg_pool2d(second, 2), seen[:, :, 3:4], seen[:, :, -1])
        inputs = [F.pixel_unshuffle(4 * second - 2, 2), alike, guides[:, 4 * MASKS :]]
        small = F.avg_pool2d(seen.flatten(0, 1), 2).unflatten(0, (-1, VIEWS))
        bands = small.unflatten(3, (_BANDS, -1)).transpose(2, 3).flatten(1, 2).flatten(3)
        streams = torch.cat([bands[:, :, :3], bands[:, :, 4:]], dim=2), bands[:, :, 3:]
        temporal = [embed(x.flatten(2)) for embed, x in zip(self.temporal, streams, strict=True)]
        return to_tokens(self.stem(torch.cat(inputs, dim=1))), paired(*temporal)


class Head(nn.Module):
    """Finds the target's centre and size, then moves each edge to a mask's where that is sound."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.spec = spec
        self.stem = _conv(_GUIDES + 2 * VIEWS + 3, _FINE)
        self.down = _conv(_FINE, _COARSE, stride=2)
        self.features = nn.Linear(WIDTH, _COARSE)
        self.facts = nn.Linear(_FACTS, _COARSE)
        self.layers = nn.ModuleList(map(_Layer, _DILATIONS))
        self.up = nn.Sequential(nn.LayerNorm(_COARSE), nn.Linear(_COARSE, 4 * _FINE))
        self.blend = _conv(_FINE, _FINE)
        self.answers = nn.Linear(_FINE, 5)
        nn.init.zeros_(self.answers.weight)
        nn.init.zeros_(self.answers.bias)
        choices = 2 * MASKS + 2
        self.judge = Mlp(_FINE + _COARSE + _FACTS + 2 + 9 * choices, 128, 4 * choices + 1, depth=3)
        self.streams = _StreamPrompts(spec.specific)
        scale = Scale(nn.Conv2d(3, _COARSE, 4, 4), 4, _COARSE, len(_DILATIONS))
        self.geometry = GeometryPrompts([scale], spec)

    def forward(self, evidence: Evidence) -> Verdict:
        centre, size = centre_and_size(evidence.expected)
        side = evidence.masks.shape[-1] // 2
        # In cells, which mean the same in a crop of any size
        facts = [
            evidence.qualities,
            (evidence.presence[:, None] / 5).tanh(),
            (side * size / 8).log(),
        ]
        facts_row = torch.cat(facts, dim=1)
        cells = cell_grid(side, centre)
        guides = _guides(evidence, (cells - centre[:, None]) / size[:, None])
        colours, seen = F.avg_pool2d(evidence.picture[:, :3], 2), evidence.glimpses
        alike = glimpses.likeness(colours, seen[:, :, :3], seen[:, :, -1])
        fine = self.stem(torch.cat([guides, alike, 2 * colours - 1], dim=1))

        tokens = to_tokens(self.down(fine)) + self.features(evidence.features)
        tokens = self._prompted(tokens + self.facts(facts_row)[:, None], evidence, guides)
        found = to_tokens(self.blend(fine + F.pixel_shuffle(to_map(self.up(tokens)), 2)))
        centres, shifts, growths = self.answers(found).split([1, 2, 2], dim=-1)
        boxes = to_corners(
            torch.cat(
                [cells + shifts * size[:, None], growths.clamp(-2, 2).exp() * size[:, None]], 2
            )
        )

        chances = centres.softmax(1).detach()
        peak = _around_peak(chances, cells, side)
        context = [(peak[0] * found).sum(1), F.layer_norm(tokens.mean(1), [_COARSE]), facts_row]
        rough = (peak[0] * boxes).sum(1).detach()
        corners, presence = self._judged(evidence, rough, [*context, peak[1], chances.amax(1)])
        return Verdict(corners, presence, centres[..., 0], boxes)

    def _prompted(self, tokens: Tensor, evidence: Evidence, guides: Tensor) -> Tensor:
        """The layers, with 3DPT's prompts before each and PromptTrack's after."""
        geometry = self.geometry([evidence.cloud]) if self.spec.depth_prompts else unchanged
        has_depth = _is_given(evidence.cloud.depth, tokens)
        has_second = _is_given(evidence.picture[:, 3], tokens)
        if self.spec.thermal_prompts:
            second, temporal = self.streams(evidence, guides)
        for layer, block in zip(self.layers, self.streams.blocks, strict=True):
            tokens = layer(tokens + has_depth * (geometry(tokens) - tokens))
            if self.spec.thermal_prompts:
                prompts = block(paired(tokens, second), temporal)
                tokens, second = tokens + has_second * prompts[0::2], second + prompts[1::2]
        return tokens

    def _judged(
        self, evidence: Evidence, rough: Tensor, context: list[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """Each edge as a blend of the rough box's, the expected one's and the masks'."""
        masks = evidence.masks
        nearby = masks + fence(rough, _NEAR, masks.shape[-1])[:, None]
        of_masks = corners_of(torch.cat([masks, nearby], dim=1))
        choices = torch.cat([rough[:, None], evidence.expected[:, None], of_masks], dim=1)
        size = centre_and_size(rough)[1].repeat(1, 2)[:, None]
        misses = ((choices - rough[:, None]) / size).clamp(-0.5, 0.5)
        fits = [(4 * misses).flatten(1), (8 * misses).abs().tanh().flatten(1)]
        answers = self.judge(torch.cat([*context, *fits, iou(choices, rough[:, None])], dim=1))
        shares = answers[:, 1:].unflatten(1, (-1, 4)).softmax(1)
        return rough + (shares * misses * size).sum(1), answers[:, 0]


def _guides(evidence: Evidence, offsets: Tensor) -> Tensor:
    """Maps of the masks, of each cell's `offsets` from the expected box, and of earlier masks."""
    is_inside = (8 * (0.5 - offsets.abs().amax(2, keepdim=True))).tanh()
    prior = to_map(torch.cat([offsets.tanh(), (2 * offsets.abs()).tanh(), is_inside], dim=2))
    maps = [
        F.pixel_unshuffle(evidence.masks.sigmoid(), 2),
        (F.avg_pool2d(evidence.masks, 2) / 8).tanh(),
        prior,
        glimpses.outlines_at(evidence.glimpses, evidence.expected, prior.shape[-1]),
    ]
    return torch.cat(maps, dim=1)


def _around_peak(chances: Tensor, cells: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """The chances (B, M, 1) near the likeliest cell, scaled to sum to 1, and their sum before."""
    distances = side * (cells - cells[chances.argmax(1)]).abs().amax(2, keepdim=True)
    near = chances * (distances < 2.5)
    total = near.sum(1)
    return near / total[:, None], total


def _is_given(image: Tensor, like: Tensor) -> Tensor:
    return (image.amax((1, 2), keepdim=True) > 0).to(like.dtype)
