"""What OSTrack, MixFormer and STARK share: templates and a search crop in, a box out."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from multimodal_tracker.models.layers import Hook, unchanged
from multimodal_tracker.models.network import Network
from multimodal_tracker.models.prompts.clouds import Cloud, blank_cloud
from multimodal_tracker.models.prompts.geometry import GeometryPrompts, Scale
from multimodal_tracker.models.spec import Base, ModelSpec


class Crops(NamedTuple):
    """M square crops. Templates come sample by sample, the first one first."""

    pixels: Tensor  # (M, streams, S, S, 3) uint8
    inside: Tensor | None = None  # (M, 4), for STARK: the corners of the image, in crop pixels
    cloud: Cloud | None = None


class BoxStep(NamedTuple):
    """The network's argument."""

    templates: Crops
    search: Crops
    tokens: Tensor | None = None  # (B, 2, count, C), the last step's temporal tokens
    is_first: Tensor | None = None  # (B,) bool: there was no last step


class BoxEstimate(NamedTuple):
    """The network's answer."""

    box: Tensor  # (B, 4): centre x, centre y, width and height, as fractions of the search crop
    score: Tensor  # (B,), from 0 to 1
    score_map: Tensor | None = None  # (B, N), from a centre head
    attention: Tensor | None = None  # (B, N), from the temporal tokens to the search tokens
    tokens: Tensor | None = None


class BoxNetwork(Network):
    """A base that answers with a box."""

    estimate = BoxEstimate
    carried = ("tokens",)

    @staticmethod
    def blank_step(spec: ModelSpec, streams: int) -> BoxStep:
        def crops(count: int, side: int) -> Crops:
            whole = torch.tensor([[0.0, 0.0, side, side]] * count)
            return Crops(
                torch.zeros(count, streams, side, side, 3, dtype=torch.uint8),
                whole if spec.base == Base.STARK else None,
                blank_cloud(count, side) if spec.uses_points else None,
            )

        step = BoxStep(crops(spec.templates, spec.template_size), crops(1, spec.search_size))
        if not (spec.pairs_streams and spec.temporal_tokens):
            return step
        tokens = torch.zeros(1, 2, spec.temporal_tokens, spec.width)
        return step._replace(tokens=tokens, is_first=torch.tensor([True]))

    def add_geometry(self, *scales: Scale) -> None:
        """Where the spec asks for them, put 3DPT's prompts beside the base."""
        if self.spec.uses_points:
            self.prompts["geometry"] = GeometryPrompts(scales, self.spec)

    def geometry(self, step: BoxStep) -> Hook:
        if not self.spec.uses_points:
            return unchanged
        return self.prompts["geometry"]([step.templates.cloud, step.search.cloud])

    def images(self, step: BoxStep) -> list[Tensor]:
        """The templates and the search crops, normalised. Each stream is a sample of its own."""
        batch = len(step.search.pixels)
        templates = step.templates.pixels.unflatten(0, (batch, -1)).transpose(1, 2).flatten(0, 2)
        return [self.normalised(templates), self.normalised(step.search.pixels.flatten(0, 1))]
