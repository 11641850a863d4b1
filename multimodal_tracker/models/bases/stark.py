"""STARK-ST50 (Yan et al., 2021): a ResNet, then DETR's transformer with one query."""

from __future__ import annotations

from typing import ClassVar

import torch
from torch import Tensor, nn

from multimodal_tracker.models.bases import resnet
from multimodal_tracker.models.bases.boxes import BoxEstimate, BoxNetwork, BoxStep, Crops
from multimodal_tracker.models.heads import CornerHead, tower_renames
from multimodal_tracker.models.layers import Mlp, hiding_bias, joined, parted, to_map
from multimodal_tracker.models.positions import sines
from multimodal_tracker.models.prompts.geometry import Scale
from multimodal_tracker.models.spec import ModelSpec

_WIDTH, _HEADS, _LAYERS = 256, 8, 6


class _Look(nn.MultiheadAttention):
    def __init__(self) -> None:
        super().__init__(_WIDTH, _HEADS, batch_first=True)

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
        return super().__call__(query, key, value, bias, need_weights=False)[0]


class _EncoderLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.self_attn = _Look()
        self.mlp = Mlp(_WIDTH, 2048, _WIDTH)
        self.norm1, self.norm2 = (nn.LayerNorm(_WIDTH) for _ in range(2))

    def forward(self, x: Tensor, at: Tensor, bias: Tensor) -> Tensor:
        placed = x + at
        x = self.norm1(x + self.self_attn(placed, placed, x, bias))
        return self.norm2(x + self.mlp(x))


class _DecoderLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.self_attn, self.multihead_attn = _Look(), _Look()
        self.mlp = Mlp(_WIDTH, 2048, _WIDTH)
        self.norm1, self.norm2, self.norm3 = (nn.LayerNorm(_WIDTH) for _ in range(3))

    def forward(self, x: Tensor, at: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
        x = self.norm1(x + self.self_attn(x + at, x + at, x, None))
        x = self.norm2(x + self.multihead_attn(x + at, keys, values, bias))
        return self.norm3(x + self.mlp(x))


def _placed(crops: Crops) -> Tensor:
    """(M, _WIDTH + 1, side, side): each cell's place among the unpadded, and if it is padding."""
    assert crops.inside is not None
    pixels = torch.arange(0.5, crops.pixels.shape[2], resnet.STRIDE, device=crops.inside.device)
    within = (pixels >= crops.inside[:, :2, None]) & (pixels <= crops.inside[:, 2:, None])
    is_image = (within[:, 0, None, :] & within[:, 1, :, None]).float()
    turns = [is_image.cumsum(axis) / (is_image.sum(axis, keepdim=True) + 1e-6) for axis in (1, 2)]
    encoded = sines(torch.stack(turns, dim=-1), _WIDTH)
    return torch.cat([encoded, 1 - is_image[..., None]], dim=-1).permute(0, 3, 1, 2)


class Stark(BoxNetwork):
    """The corner head sees the search features, weighted by their likeness to the query."""

    renames: ClassVar = {
        r"^backbone\.0\.body\.conv1\.": "stem.0.",
        r"^backbone\.0\.body\.bn1\.": "stem.1.",
        **{rf"^backbone\.0\.body\.layer{index + 1}\.": f"stages.{index}." for index in range(3)},
        r"^transformer\.(..coder)\.layers\.": r"\1.",
        r"^transformer\.decoder\.norm\.": "decoder_norm.",
        r"\.linear1\.": ".mlp.proj_in.",
        r"\.linear2\.": ".mlp.proj_out.",
        r"^cls_head\.layers\.0\.": "score_head.proj_in.",
        r"^cls_head\.layers\.1\.": "score_head.layers.0.",
        r"^cls_head\.layers\.2\.": "score_head.proj_out.",
        **tower_renames(tl="top_left", br="bottom_right"),
    }

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self.stem = resnet.stem()
        self.stages = nn.ModuleList(resnet.stage(index) for index in range(3))
        self.bottleneck = nn.Conv2d(resnet.WIDTHS[-1], _WIDTH, 1)
        self.encoder = nn.ModuleList(_EncoderLayer() for _ in range(_LAYERS))
        self.query_embed = nn.Embedding(1, _WIDTH)
        self.decoder = nn.ModuleList(_DecoderLayer() for _ in range(_LAYERS))
        self.decoder_norm = nn.LayerNorm(_WIDTH)
        self.head = CornerHead(_WIDTH, spec.search_size // resnet.STRIDE)
        self.score_head = Mlp(_WIDTH, _WIDTH, 1, depth=3)
        self.add_geometry(*(_resnet_scales() if spec.in_resnet else [_transformer_scale()]))

    def forward(self, step: BoxStep) -> BoxEstimate:
        geometry = self.geometry(step)
        maps = [self.stem(each) for each in self.images(step)]
        for stage in self.stages:
            if self.spec.in_resnet:
                maps = parted(geometry(joined(maps)), maps)
            maps = [stage(each) for each in maps]
        x = joined([self.bottleneck(each) for each in maps])
        places = joined([_placed(step.templates), _placed(step.search)]).to(x.dtype)
        at, bias = places[..., :-1], hiding_bias(places[..., -1], x.dtype)
        for layer in self.encoder:
            x = layer(x if self.spec.in_resnet else geometry(x), at, bias)

        query_at = self.query_embed.weight.expand(len(x), -1, -1)
        query, keys = torch.zeros_like(query_at), x + at
        for layer in self.decoder:
            query = layer(query, query_at, keys, x, bias)
        query = self.decoder_norm(query)
        search = x[:, -(self.head.side**2) :]
        box = self.head(to_map(search * (search @ query.transpose(1, 2))))
        score = self.score_head(query).flatten().float().sigmoid()
        return BoxEstimate(box, score if self.spec.score_branch else torch.ones_like(score))


def _transformer_scale() -> Scale:
    """Table 3's OL: patches as wide as the ResNet's output, and a bottleneck like the base's."""
    wide, stride = resnet.WIDTHS[-1], resnet.STRIDE
    embedding = nn.Sequential(nn.Conv2d(3, wide, stride, stride), nn.Conv2d(wide, _WIDTH, 1))
    return Scale(embedding, stride, _WIDTH, _LAYERS)


def _resnet_scales() -> list[Scale]:
    """Table 3's ML: one block before each of the ResNet's stages."""
    first, second, third = resnet.WIDTHS[:3]
    return [
        Scale(resnet.stem(), 4, first, 1),
        Scale(nn.Conv2d(first, second, 3, padding=1), 1, second, 1),
        Scale(nn.Conv2d(second, third, 3, 2, padding=1), 2, third, 1),
    ]
