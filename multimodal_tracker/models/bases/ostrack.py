"""OSTrack (Ye et al., 2022): one vision transformer over templates and search crop together.

With PromptTrack's prompts, the same transformer reads each of two streams.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from multimodal_tracker.models.bases.boxes import BoxEstimate, BoxNetwork, BoxStep
from multimodal_tracker.models.heads import CentreHead, tower_renames
from multimodal_tracker.models.layers import Hook, Mlp, attend, split_heads, to_map, to_tokens
from multimodal_tracker.models.prompts.geometry import Scale
from multimodal_tracker.models.prompts.streams import (
    PromptShape,
    SpatialPromptBlock,
    StreamFusion,
    TemporalTokens,
)
from multimodal_tracker.models.spec import ModelSpec

_ELIMINATING_LAYERS = (3, 6, 9)
_KEPT_SHARE = 0.7

# Gives the mean attention (B, N) that some of a layer's tokens paid to each one.
Watch = Callable[[slice], Tensor]


class _Block(nn.Module):
    """A pre-norm layer in two halves, between which candidates can be eliminated."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm1 = nn.LayerNorm(width, eps=1e-6)
        self.qkv = nn.Linear(width, 3 * width)
        self.proj = nn.Linear(width, width)
        self.norm2 = nn.LayerNorm(width, eps=1e-6)
        self.mlp = Mlp(width, 4 * width, width, activation=F.gelu)

    def attention(self, x: Tensor) -> tuple[Tensor, Watch]:
        query, key, value = self.qkv(self.norm1(x)).chunk(3, dim=-1)

        def paid_by(tokens: slice) -> Tensor:
            queries, keys = split_heads(query[:, tokens], self.heads), split_heads(key, self.heads)
            logits = queries / math.sqrt(keys.shape[-1]) @ keys.transpose(2, 3)
            return logits.float().softmax(-1).mean((1, 2))

        return x + self.proj(attend(query, key, value, self.heads)), paid_by

    def feed_forward(self, x: Tensor) -> Tensor:
        return x + self.mlp(self.norm2(x))


class _Candidates:
    """Which tokens of a sequence are left. The search tokens come last, from `start` on."""

    def __init__(self, start: int, length: int) -> None:
        self._start, self._length = start, length
        self._places: Tensor | None = None

    def eliminate(self, x: Tensor, attention: Tensor) -> Tensor:
        to_search = attention[:, self._start :]
        best = to_search.topk(math.ceil(_KEPT_SHARE * to_search.shape[1])).indices
        templates = torch.arange(self._start, device=x.device).expand(len(x), -1)
        kept = torch.cat([templates, best + self._start], 1)[..., None].expand(-1, -1, x.shape[2])
        self._places = kept if self._places is None else self._places.gather(1, kept)
        return x.gather(1, kept)

    def restored(self, x: Tensor) -> Tensor:
        """The whole sequence, with zeros for eliminated tokens."""
        if self._places is None:
            return x
        return x.new_zeros(len(x), self._length, x.shape[2]).scatter(1, self._places, x)

    def through(self, hook: Hook, x: Tensor) -> Tensor:
        """Apply a hook that needs the whole sequence."""
        x = hook(self.restored(x))
        return x if self._places is None else x.gather(1, self._places)


class OsTrack(BoxNetwork):
    """Tokens run as in PromptTrack's equation 2: templates, search crop, temporal tokens."""

    renames: ClassVar = {
        r"^backbone\.(cls_token|pos_embed)$": None,
        r"^backbone\.": "",
        r"^patch_embed\.proj\.": "patch_embed.",
        r"\.attn\.": ".",
        r"\.fc1\.": ".proj_in.",
        r"\.fc2\.": ".proj_out.",
        **tower_renames(ctr="score", size="size", offset="offset"),
    }

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        width, patch = spec.width, spec.patch
        template_side, side = spec.template_size // patch, spec.search_size // patch
        self.patch_embed = nn.Conv2d(3, width, patch, patch)
        self.pos_embed_z = nn.Parameter(0.02 * torch.randn(1, template_side**2, width))
        self.pos_embed_x = nn.Parameter(0.02 * torch.randn(1, side**2, width))
        self.blocks = nn.ModuleList(_Block(width, spec.heads) for _ in range(spec.depth))
        self.norm = nn.LayerNorm(width, eps=1e-6)
        self.head = CentreHead(width, spec.head_width, side)

        start, middle = spec.templates * template_side**2, (template_side - 1) // 2
        self.search = slice(start, start + side**2)
        self.temporal = slice(self.search.stop, None)
        self.template_middle = slice(at := middle * template_side + middle, at + 1)

        self.add_geometry(Scale(nn.Conv2d(3, width, patch, patch), patch, width, spec.depth))
        if spec.pairs_streams:
            self.prompts["fusion"] = StreamFusion(width)
            if spec.temporal_tokens:
                self.prompts["temporal"] = TemporalTokens(spec.temporal_tokens, width)
            shape = PromptShape(width, width, width, spec.heads)
            for layer in range(1, spec.depth + 1):
                if spec.spatial_every and layer % spec.spatial_every == 0:
                    self.prompts[f"after_{layer}"] = SpatialPromptBlock(shape, spec.specific)

    def forward(self, step: BoxStep) -> BoxEstimate:
        x, paid_by = self._encoded(step)
        features = to_map(x[:, self.search])
        if self.spec.pairs_streams:
            features = self.prompts["fusion"](features)
        maps = self.head(features)
        estimate = BoxEstimate(*self.head.best(maps, windowed=not self.training), maps.score)
        if step.tokens is None:
            return estimate
        return estimate._replace(
            attention=paid_by(self.temporal)[:, self.search].unflatten(0, (-1, 2)).mean(1),
            tokens=x[:, self.temporal].unflatten(0, (-1, 2)).float(),
        )

    def _encoded(self, step: BoxStep) -> tuple[Tensor, Watch]:
        """The last layer's tokens and attention."""
        templates, search = (to_tokens(self.patch_embed(each)) for each in self.images(step))
        templates = (templates + self.pos_embed_z).reshape(len(search), -1, self.spec.width)
        tokens = [templates, search + self.pos_embed_x]
        if step.tokens is not None:
            tokens.append(self.prompts["temporal"](step.tokens, step.is_first))
        x = torch.cat(tokens, dim=1)

        geometry, candidates = self.geometry(step), _Candidates(self.search.start, x.shape[1])
        for index, block in enumerate(self.blocks):
            assert isinstance(block, _Block)
            if self.spec.uses_points:
                x = candidates.through(geometry, x)
            x, paid_by = block.attention(x)
            if self.spec.elimination and index in _ELIMINATING_LAYERS:
                x = candidates.eliminate(x, paid_by(self.template_middle))
            x = block.feed_forward(x)
            if (name := f"after_{index + 1}") in self.prompts:
                x = self._exchanged(self.prompts[name], x)
        return candidates.restored(self.norm(x)), paid_by

    def _exchanged(self, block: nn.Module, x: Tensor) -> Tensor:
        search, temporal = x[:, self.search], x[:, self.temporal]
        # Without temporal tokens, the search tokens are keys and values (Table 2, row 3).
        prompts = block(search, temporal if self.spec.temporal_tokens else search)
        return torch.cat([x[:, : self.search.start], search + prompts, temporal], dim=1)
