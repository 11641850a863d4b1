"""From target-aware features and optional clicks to candidate masks."""

from __future__ import annotations

import math
from enum import IntEnum
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from multimodal_tracker.models.bases.sam2.encoder import WIDTH
from multimodal_tracker.models.layers import Attention, Mlp, hiding_bias, to_map
from multimodal_tracker.models.positions import grid_cells

CANDIDATES = 4
_HEADS = 8


class Label(IntEnum):
    """What a point given to the decoder means. The values are SAM's, but for `UNUSED`."""

    UNUSED = -2
    PADDING = -1
    CLICK = 1
    TOP_LEFT = 2
    BOTTOM_RIGHT = 3


class Candidates(NamedTuple):
    """The decoder's readings of one crop. The first answers a box; the others are alternatives."""

    masks: Tensor  # (B, CANDIDATES, S / 4, S / 4) logits
    quality: Tensor  # (B, CANDIDATES), each mask's predicted IoU
    tokens: Tensor  # (B, CANDIDATES, WIDTH)
    presence: Tensor  # (B,) logit that the target is visible


class PointEncoder(nn.Module):
    """Random Fourier features of positions from 0 to 1, and embeddings of their labels."""

    positional_embedding: Tensor
    cell_centers: Tensor

    def __init__(self, side: int) -> None:
        super().__init__()
        self.register_buffer("positional_embedding", torch.randn(2, WIDTH // 2))
        self.register_buffer("cell_centers", (grid_cells(side) + 0.5) / side, persistent=False)
        self.point_embed = nn.Embedding(4, WIDTH)
        self.not_a_point_embed = nn.Embedding(1, WIDTH)
        self.no_mask_embed = nn.Embedding(1, WIDTH)

    def locate(self, positions: Tensor) -> Tensor:
        angles = 2 * math.pi * ((2 * positions - 1) @ self.positional_embedding)
        return torch.cat([angles.sin(), angles.cos()], dim=-1)

    def forward(self, points: Tensor, labels: Tensor) -> Tensor:
        placed = self.locate(points.to(self.cell_centers.dtype)) + self.point_embed(
            labels.clamp(min=0)
        )
        return torch.where(labels[..., None] < 0, self.not_a_point_embed.weight, placed)


class _TwoWayBlock(nn.Module):
    """Tokens attend to each other and to the image; then the image attends to them."""

    def __init__(self, first: bool) -> None:
        super().__init__()
        self.first = first
        self.self_attn = Attention(WIDTH, WIDTH, _HEADS)
        self.cross_attn_token_to_image = Attention(WIDTH, WIDTH // 2, _HEADS)
        self.cross_attn_image_to_token = Attention(WIDTH, WIDTH // 2, _HEADS)
        self.mlp = Mlp(WIDTH, 2048, WIDTH)
        self.layer_norm1 = nn.LayerNorm(WIDTH)
        self.layer_norm2 = nn.LayerNorm(WIDTH)
        self.layer_norm3 = nn.LayerNorm(WIDTH)
        self.layer_norm4 = nn.LayerNorm(WIDTH)

    def forward(
        self, tokens: Tensor, image: Tensor, token_at: Tensor, image_at: Tensor, token_bias: Tensor
    ) -> tuple[Tensor, Tensor]:
        if self.first:
            tokens = self.self_attn(tokens, tokens, tokens, token_bias)
        else:
            placed = tokens + token_at
            tokens = tokens + self.self_attn(placed, placed, tokens, token_bias)
        tokens = self.layer_norm1(tokens)
        placed_image = image + image_at
        seen = self.cross_attn_token_to_image(tokens + token_at, placed_image, image)
        tokens = self.layer_norm2(tokens + seen)
        tokens = self.layer_norm3(tokens + self.mlp(tokens))
        told = self.cross_attn_image_to_token(placed_image, tokens + token_at, tokens, token_bias)
        return tokens, self.layer_norm4(image + told)


class MaskDecoder(nn.Module):
    """SAM's two-way transformer with its mask, quality and presence heads."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.point_encoder = PointEncoder(side)
        self.obj_score_token = nn.Embedding(1, WIDTH)
        self.iou_token = nn.Embedding(1, WIDTH)
        self.mask_tokens = nn.Embedding(CANDIDATES, WIDTH)
        self.layers = nn.ModuleList([_TwoWayBlock(first=True), _TwoWayBlock(first=False)])
        self.final_attn_token_to_image = Attention(WIDTH, WIDTH // 2, _HEADS)
        self.layer_norm_final_attn = nn.LayerNorm(WIDTH)
        self.conv_s0 = nn.Conv2d(WIDTH, WIDTH // 8, 1)
        self.conv_s1 = nn.Conv2d(WIDTH, WIDTH // 4, 1)
        self.upscale_conv1 = nn.ConvTranspose2d(WIDTH, WIDTH // 4, 2, stride=2)
        self.upscale_layer_norm = nn.LayerNorm(WIDTH // 4, eps=1e-6)
        self.upscale_conv2 = nn.ConvTranspose2d(WIDTH // 4, WIDTH // 8, 2, stride=2)
        self.output_hypernetworks_mlps = nn.ModuleList(
            Mlp(WIDTH, WIDTH, WIDTH // 8, depth=3) for _ in range(CANDIDATES)
        )
        self.iou_prediction_head = Mlp(WIDTH, WIDTH, CANDIDATES, depth=3)
        self.pred_obj_score_head = Mlp(WIDTH, WIDTH, 1, depth=3)

    def forward(
        self, image: Tensor, by8: Tensor, by4: Tensor, points: Tensor, labels: Tensor
    ) -> Candidates:
        """`image` is (B, N, WIDTH) tokens; `points` (B, P, 2) run from 0 to 1 across the crop.

        `by8` and `by4` are (B, h, h, C), after `conv_s1` and `conv_s0`.
        """
        outputs = torch.cat(
            [self.obj_score_token.weight, self.iou_token.weight, self.mask_tokens.weight]
        ).expand(len(image), -1, -1)
        tokens = token_at = torch.cat([outputs, self.point_encoder(points, labels)], dim=1)
        token_bias = F.pad(hiding_bias(labels == Label.UNUSED, image.dtype), (outputs.shape[1], 0))
        image = image + self.point_encoder.no_mask_embed.weight
        image_at = self.point_encoder.locate(self.point_encoder.cell_centers)
        for layer in self.layers:
            tokens, image = layer(tokens, image, token_at, image_at, token_bias)
        seen = self.final_attn_token_to_image(tokens + token_at, image + image_at, image)
        tokens = self.layer_norm_final_attn(tokens + seen)

        fine = self.upscale_conv1(to_map(image)).permute(0, 2, 3, 1) + by8
        fine = F.gelu(self.upscale_layer_norm(fine))
        fine = F.gelu(self.upscale_conv2(fine.permute(0, 3, 1, 2)).permute(0, 2, 3, 1) + by4)
        mask_tokens = tokens[:, 2 : 2 + CANDIDATES]
        filters = torch.stack(
            [mlp(mask_tokens[:, i]) for i, mlp in enumerate(self.output_hypernetworks_mlps)], dim=1
        )
        return Candidates(
            masks=(filters @ fine.flatten(1, 2).transpose(1, 2)).unflatten(2, fine.shape[1:3]),
            quality=self.iou_prediction_head(tokens[:, 1]).sigmoid(),
            tokens=mask_tokens,
            presence=self.pred_obj_score_head(tokens[:, 0])[:, 0],
        )
