"""One tracking step of SAM 2.1: fixed-shape tensors in and out, and no state of its own."""

from __future__ import annotations

from typing import ClassVar, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from multimodal_tracker.models.bases.sam2 import glimpses
from multimodal_tracker.models.bases.sam2.decoder import CANDIDATES, Label, MaskDecoder
from multimodal_tracker.models.bases.sam2.encoder import STRIDE, WIDTH, ImageEncoder
from multimodal_tracker.models.bases.sam2.extents import MASK_STRIDE, confined, corners_of
from multimodal_tracker.models.bases.sam2.head import VIEWS, Evidence, Head
from multimodal_tracker.models.bases.sam2.memory import (
    MAX_POINTERS,
    MEMORY_WIDTH,
    Memory,
    MemoryAttention,
    MemoryEncoder,
)
from multimodal_tracker.models.layers import Mlp, chained
from multimodal_tracker.models.network import Network
from multimodal_tracker.models.overlap import iou
from multimodal_tracker.models.prompts.clouds import Cloud, blank_cloud
from multimodal_tracker.models.spec import ModelSpec
from multimodal_tracker.models.trees import concatenated

_WIDEST_OBJECT = 0.85


class Guidance(NamedTuple):
    """What is known of the target besides its looks. Positions run from 0 to 1 across the crop."""

    points: Tensor  # (B, 3, 2), a box's corners or a click
    labels: Tensor  # (B, 3) int64, each point's `Label`
    expected: Tensor  # (B, 4), the corners of where the target should be
    tastes: Tensor  # (B, 2), the worth of a mask's overlap with `expected`, and of its size
    bias: Tensor  # (B, G, G), added to the masks' logits
    is_predicted: Tensor  # (B,) bool: `expected` follows on from the last frame, as the head needs


class Estimate(NamedTuple):
    """The target's box and mask, what to remember of them, and what the head was shown."""

    mask: Tensor  # (B, G, G) logits
    quality: Tensor  # (B,), the mask's predicted IoU
    presence: Tensor  # (B,) logit that the target is visible
    corners: Tensor  # (B, 4) of the whole target, by the head; else of the mask
    certainty: Tensor  # (B,) from 0 to 1 that this box is on the target; else by `presence`
    template: Tensor  # (B, N, MEMORY_WIDTH)
    pointer: Tensor  # (B, WIDTH)
    glimpse: Tensor
    features: Tensor
    masks: Tensor  # Without the bias
    qualities: Tensor
    picture: Tensor


class Step(NamedTuple):
    """The network's argument. G is a quarter of S."""

    crop: Tensor  # (B, S, S, 3) uint8
    guidance: Guidance
    memory: Memory
    second: Tensor  # (B, G, G) uint8: the same region in thermal or events, or 0
    cloud: Cloud  # G x G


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
    carried = ("template", "pointer", "glimpse", "features", "masks", "qualities", "picture")
    shipped = "sam2_head.safetensors"

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        side = spec.search_size // STRIDE
        self.encoder = ImageEncoder(spec.search_size)
        self.memory_attention = MemoryAttention(side, spec.templates)
        self.decoder = MaskDecoder(side)
        self.memory_encoder = MemoryEncoder()
        self.object_pointer_proj = Mlp(WIDTH, WIDTH, WIDTH, depth=3)
        self.prompts["head"] = Head(spec)

    @staticmethod
    def blank_step(spec: ModelSpec, streams: int) -> Step:
        side, cells = spec.search_size, spec.search_size // MASK_STRIDE
        step = Step(
            torch.zeros(1, side, side, 3, dtype=torch.uint8),
            Guidance(
                points=torch.zeros(1, 3, 2),
                labels=torch.tensor([[Label.PADDING, Label.PADDING, Label.UNUSED]]),
                expected=torch.tensor([[0.0, 0.0, 1.0, 1.0]]),
                tastes=torch.zeros(1, 2),
                bias=torch.zeros(1, cells, cells),
                is_predicted=torch.zeros(1, dtype=torch.bool),
            ),
            Memory(
                templates=torch.zeros(1, spec.templates, (side // STRIDE) ** 2, MEMORY_WIDTH),
                template_ages=torch.full((1, spec.templates), -1),
                pointers=torch.zeros(1, MAX_POINTERS, WIDTH),
                pointer_ages=torch.full((1, MAX_POINTERS), -1),
                glimpses=torch.zeros(1, VIEWS, glimpses.CHANNELS, glimpses.SIDE, glimpses.SIDE),
            ),
            torch.zeros(1, cells, cells, dtype=torch.uint8),
            blank_cloud(1, cells),
        )
        return concatenated([step] * streams)

    def forward(self, step: Step) -> Estimate:
        guidance = step.guidance
        by4, by8, by16 = self.encoder(self.normalised(step.crop))
        aware = self.memory_attention(by16.flatten(1, 2), step.memory)
        candidates = self.decoder(aware, *self.details(by8, by4), guidance.points, guidance.labels)
        unbiased, qualities = candidates.masks.float(), candidates.quality.float()
        masks, presence = unbiased + guidance.bias[:, None], candidates.presence.float()
        colours = F.avg_pool2d(step.crop.permute(0, 3, 1, 2).float(), MASK_STRIDE)
        picture = torch.cat([colours, step.second[:, None].float()], dim=1) / 255

        chosen = _choose(masks, qualities, guidance)
        mask = (chosen[..., None, None] * masks).sum(1)
        # What spills out of a marked box is a neighbour, which the template must not teach. It is
        # cut off only now: before the choice, any blob would fit the box perfectly.
        is_boxed = guidance.labels[:, :1, None] == Label.TOP_LEFT
        mask = torch.where(is_boxed, confined(mask, guidance.expected), mask)
        # The head changes neither the mask nor the template: its mistakes would feed on themselves.
        corners, certainty = corners_of(mask), presence
        if self.spec.head:
            seen = aware.float(), masks[:, 1:], qualities[:, 1:], presence, picture
            verdict = self.prompts["head"](
                Evidence(*seen, guidance.expected, step.memory.glimpses, step.cloud)
            )
            corners = torch.where(guidance.is_predicted[:, None], verdict.corners, corners)
            certainty = torch.where(guidance.is_predicted, verdict.presence, presence)

        logits = F.interpolate(mask[:, None], step.crop.shape[1:3], mode="bilinear")
        # As in SAM 2, a mask that the user asked for is remembered without its doubts.
        is_marked = guidance.labels[:, :1, None, None] >= 0
        outline = torch.where(is_marked, (logits > 0).to(logits.dtype), logits.sigmoid())
        token = (chosen[..., None] * candidates.tokens).sum(1)
        return Estimate(
            mask=mask,
            quality=(chosen * qualities).sum(1),
            presence=presence,
            corners=corners,
            certainty=certainty.sigmoid(),
            template=self.memory_encoder(by16, outline.to(by16.dtype)).float(),
            pointer=self.object_pointer_proj(token.to(by16.dtype)).float(),
            glimpse=glimpses.glimpse_of(picture, mask, corners),
            features=aware.float(),
            masks=unbiased[:, 1:],
            qualities=qualities[:, 1:],
            picture=picture,
        )

    def details(self, by8: Tensor, by4: Tensor) -> tuple[Tensor, Tensor]:
        """The encoder's fine maps as the decoder takes them, never widened in between."""
        *_, neck8, neck4 = self.encoder.convs
        return chained(neck8, self.decoder.conv_s1, by8), chained(neck4, self.decoder.conv_s0, by4)

    def halved(self) -> Network:
        """The head stays as it is: it works on positions and colour distances, and costs little."""
        head = self.prompts.pop("head")
        self.half().prompts["head"] = head
        return self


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
