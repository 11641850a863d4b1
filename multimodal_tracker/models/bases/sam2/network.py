"""One tracking step of SAM 2.1: fixed-shape tensors in and out, and no state of its own."""

from __future__ import annotations

from functools import partial
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from multimodal_tracker.models.bases.sam2.decoder import CANDIDATES, Label, MaskDecoder
from multimodal_tracker.models.bases.sam2.encoder import STRIDE, WIDTH, ImageEncoder
from multimodal_tracker.models.bases.sam2.memory import (
    LAYERS,
    MAX_POINTERS,
    MEMORY_WIDTH,
    POINTER_TOKENS,
    Memory,
    MemoryAttention,
    MemoryEncoder,
)
from multimodal_tracker.models.layers import Mlp, chained, unchanged
from multimodal_tracker.models.network import Network
from multimodal_tracker.models.overlap import iou
from multimodal_tracker.models.prompts.clouds import Cloud, blank_cloud
from multimodal_tracker.models.prompts.geometry import GeometryPrompts, Scale
from multimodal_tracker.models.prompts.streams import PromptShape, SpatialPromptBlock
from multimodal_tracker.models.spec import ModelSpec
from multimodal_tracker.models.trees import concatenated

MASK_STRIDE = 4
_WIDEST_OBJECT = 0.85
# The prompts are far narrower than the paper's, so that they train and run on a CPU.
_PROMPT_SHAPE = PromptShape(WIDTH, MEMORY_WIDTH, inner=64, heads=2)


class Guidance(NamedTuple):
    """What is known of the target besides its looks. Positions run from 0 to 1 across the crop."""

    points: Tensor  # (B, 3, 2), a box's corners or a click
    labels: Tensor  # (B, 3) int64, each point's `Label`
    expected: Tensor  # (B, 4), the corners of where the target should be
    tastes: Tensor  # (B, 2), the worth of a mask's overlap with `expected`, and of its size
    bias: Tensor  # (B, S / 4, S / 4), added to the masks' logits


class Estimate(NamedTuple):
    """The chosen mask, and what to remember of it."""

    mask: Tensor  # (B, S / 4, S / 4) logits
    quality: Tensor  # (B,), the mask's predicted IoU
    presence: Tensor  # (B,) logit that the target is visible
    template: Tensor  # (B, N, MEMORY_WIDTH)
    pointer: Tensor  # (B, WIDTH)


class Step(NamedTuple):
    """The network's argument. With PromptTrack's prompts, RGB and the second stream alternate."""

    crop: Tensor  # (B, S, S, 3) uint8
    guidance: Guidance
    memory: Memory
    cloud: Cloud | None = None


class Sam2(Network):
    """Finds the remembered or marked target in a crop, and encodes what it found."""

    renames: ClassVar = {
        r"^vision_encoder\.(backbone|neck)\.": "encoder.",
        r"\.patch_embed\.projection\.": ".patch_embed.",
        r"^mask_decoder\.(transformer\.)?": "decoder.",
        r"^prompt_encoder\.mask_embed\.": None,
        r"^prompt_encoder\.(shared_embedding\.)?": "decoder.point_encoder.",
        r"\.(mask_downsampler|memory_fuser)\.layers\.": r".\1.",
        r"\.mask_downsampler\.final_conv\.": ".mask_projection.",
        r"^memory_temporal_positional_encoding": "memory_attention.template_age_embedding",
        r"^temporal_\w+_projection_layer": "memory_attention.pointer_age_projection",
        r"^no_memory_embedding": "memory_attention.no_memory_embedding",
        r"^(shared_image_embedding\.|mask_downsample\.|no_memory_positional_encoding)": None,
        # These two mark frames without the target, which never enter our memory.
        r"^(no_object_pointer|occlusion_spatial_embedding_parameter)": None,
    }
    estimate = Estimate
    carried = ("template", "pointer")

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        side = spec.search_size // STRIDE
        self.encoder = ImageEncoder(spec.search_size)
        self.memory_attention = MemoryAttention(side, spec.templates)
        self.decoder = MaskDecoder(side)
        self.memory_encoder = MemoryEncoder()
        self.object_pointer_proj = Mlp(WIDTH, WIDTH, WIDTH, depth=3)
        if spec.uses_points:
            scale = Scale(nn.Conv2d(3, WIDTH, STRIDE, STRIDE), STRIDE, WIDTH, LAYERS)
            self.prompts["geometry"] = GeometryPrompts([scale], spec)
        if spec.pairs_streams:
            for layer in range(1, LAYERS + 1):
                self.prompts[f"after_{layer}"] = SpatialPromptBlock(_PROMPT_SHAPE, spec.specific)

    @staticmethod
    def blank_step(spec: ModelSpec, streams: int) -> Step:
        side = spec.search_size
        step = Step(
            torch.zeros(1, side, side, 3, dtype=torch.uint8),
            Guidance(
                points=torch.zeros(1, 3, 2),
                labels=torch.tensor([[Label.PADDING, Label.PADDING, Label.UNUSED]]),
                expected=torch.tensor([[0.0, 0.0, 1.0, 1.0]]),
                tastes=torch.zeros(1, 2),
                bias=torch.zeros(1, side // MASK_STRIDE, side // MASK_STRIDE),
            ),
            Memory(
                templates=torch.zeros(1, spec.templates, (side // STRIDE) ** 2, MEMORY_WIDTH),
                template_ages=torch.full((1, spec.templates), -1),
                pointers=torch.zeros(1, MAX_POINTERS, WIDTH),
                pointer_ages=torch.full((1, MAX_POINTERS), -1),
            ),
            blank_cloud(1, side) if spec.uses_points else None,
        )
        return concatenated([step] * streams)

    def forward(self, step: Step) -> Estimate:
        guidance = step.guidance
        by4, by8, by16 = self.encoder(self.normalised(step.crop))
        geometry = unchanged if step.cloud is None else self.prompts["geometry"]([step.cloud])
        exchange = partial(self._exchanged, step.memory)
        aware = self.memory_attention(by16.flatten(1, 2), step.memory, geometry, exchange)
        candidates = self.decoder(aware, *self.details(by8, by4), guidance.points, guidance.labels)
        masks = candidates.masks.float() + guidance.bias[:, None]
        quality = candidates.quality.float()
        chosen = _choose(masks, quality, guidance)
        mask = (chosen[..., None, None] * masks).sum(1)

        logits = F.interpolate(mask[:, None], step.crop.shape[1:3], mode="bilinear")
        # As in SAM 2, a mask that the user asked for is remembered without its doubts.
        is_marked = guidance.labels[:, :1, None, None] >= 0
        outline = torch.where(is_marked, (logits > 0).to(logits.dtype), logits.sigmoid())
        token = (chosen[..., None] * candidates.tokens).sum(1)
        return Estimate(
            mask=mask,
            quality=(chosen * quality).sum(1),
            presence=candidates.presence.float(),
            template=self.memory_encoder(by16, outline.to(by16.dtype)).float(),
            pointer=self.object_pointer_proj(token.to(by16.dtype)).float(),
        )

    def details(self, by8: Tensor, by4: Tensor) -> tuple[Tensor, Tensor]:
        """The encoder's fine maps as the decoder takes them, never widened in between."""
        *_, neck8, neck4 = self.encoder.convs
        return chained(neck8, self.decoder.conv_s1, by8), chained(neck4, self.decoder.conv_s0, by4)

    def _exchanged(self, memory: Memory, layer: int, x: Tensor) -> Tensor:
        if not self.spec.pairs_streams:
            return x
        # The newest object pointer is this base's four temporal tokens.
        temporal = memory.pointers[:, 1].to(x.dtype).unflatten(-1, (POINTER_TOKENS, -1))
        # A stream that is missing or has no memory of the target has nothing to tell the other.
        both_know = (memory.template_ages[:, 0] >= 0).view(-1, 2).all(1, keepdim=True)
        gate = both_know.expand(-1, 2).reshape(-1, 1, 1).to(x.dtype)
        return x + gate * self.prompts[f"after_{layer + 1}"](x, temporal)


def _choose(masks: Tensor, quality: Tensor, guidance: Guidance) -> Tensor:
    """One-hot (B, CANDIDATES): the best mask by its quality, its place and its size."""
    index = torch.arange(CANDIDATES, device=masks.device)
    corners = corners_of(masks)
    fit = iou(corners, guidance.expected[:, None])
    # What spans the crop both ways is the background, and no whole to be preferred.
    is_object = (corners[..., 2:] - corners[..., :2]).amin(-1) < _WIDEST_OBJECT
    size = (masks > 0).to(masks.dtype).mean((2, 3)) * is_object
    wholeness = size / size.amax(1, keepdim=True).clamp(min=1e-4)
    merit = quality + guidance.tastes[:, :1] * fit + guidance.tastes[:, 1:] * wholeness
    untrained = (index == 0) & (guidance.labels[:, :1] != Label.TOP_LEFT)
    return (index == merit.masked_fill(untrained, -1).argmax(1, keepdim=True)).to(masks.dtype)


def corners_of(masks: Tensor) -> Tensor:
    """The corners (..., 4), from 0 to 1, around logits (..., S, S); inverted where none is set."""
    side = masks.shape[-1]
    edges = torch.arange(side, device=masks.device).to(masks.dtype) / side
    is_empty = torch.stack([masks.amax(-2), masks.amax(-1)], dim=-2) <= 0
    first = edges.masked_fill(is_empty, 1).amin(-1)
    last = (edges + 1 / side).masked_fill(is_empty, 0).amax(-1)
    return torch.cat([first, last], dim=-1)
