"""Samples and losses for the networks that answer with a box."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from multimodal_tracker.core.box import Box
from multimodal_tracker.models.bases.boxes import BoxEstimate, BoxStep, Crops
from multimodal_tracker.models.network import Network
from multimodal_tracker.models.prompts.clouds import mirrored
from multimodal_tracker.models.trees import concatenated
from multimodal_tracker.tracking.crops import crops_of, square_region
from multimodal_tracker.training import validation
from multimodal_tracker.training.clips import Clips, Jitter, Labelled, mirrored_corners
from multimodal_tracker.training.losses import box_losses, focal_loss
from multimodal_tracker.training.recipe import Recipe
from multimodal_tracker.training.task import Sources, Task


class Search(NamedTuple):
    crops: Crops
    corners: Tensor  # (B, 4), the truth in fractions of the crop


class BoxSample(NamedTuple):
    templates: Crops
    search: Search
    later: Search | None = None


class BoxTask(Task):
    """Templates, then one or two search frames. The temporal tokens pass from one to the next."""

    def __init__(self, network: Network, recipe: Recipe, sources: Sources) -> None:
        super().__init__(network, recipe)
        self._clips = Clips(sources.training, recipe.interval, sources.machine.preload)
        self._held_out = sources.validation

    def validate(self, device: torch.device) -> float:
        return validation.success(self.network, self._held_out, self.recipe.stream, device)

    def sample(self, rng: np.random.Generator, searches: int) -> BoxSample:
        spec, jitter = self.network.spec, Jitter(rng, self.recipe)
        # A model that never renews its templates sees the first in every slot.
        count = spec.templates if spec.renews_templates else 1
        clip = self._clips.draw(rng, count + searches)
        templates = [
            self._crops(each, square_region(each.box, spec.template_factor), False, jitter)
            for each in clip[:count]
        ]
        found = []
        for each in clip[count:]:
            region = square_region(jitter.guess(each.box), spec.search_factor)
            corners = jitter.corners(region, each.box).clamp(0, 1)
            found.append(Search(self._crops(each, region, True, jitter), corners))
        return BoxSample(concatenated(templates * (spec.templates // count)), *found)

    def forward(self, batch: BoxSample) -> dict[str, Tensor]:
        spec, size, device = (
            self.network.spec,
            len(batch.search.corners),
            batch.search.corners.device,
        )
        step = BoxStep(batch.templates, batch.search.crops)
        if spec.pairs_streams and spec.temporal_tokens:
            tokens = torch.zeros(size, 2, spec.temporal_tokens, spec.width, device=device)
            step = step._replace(tokens=tokens, is_first=torch.ones(size, device=device).bool())
        estimate = self.network(step)
        losses = self._losses(estimate, batch.search.corners)
        if batch.later is None:
            return losses
        is_first = None if step.is_first is None else ~step.is_first
        estimate = self.network(
            BoxStep(batch.templates, batch.later.crops, estimate.tokens, is_first)
        )
        later = self._losses(estimate, batch.later.corners)
        return {name: (value + later[name]) / 2 for name, value in losses.items()}

    def _losses(self, estimate: BoxEstimate, corners: Tensor) -> dict[str, Tensor]:
        losses = box_losses(estimate.box, corners)
        total = self.recipe.giou_weight * losses["giou"] + self.recipe.l1_weight * losses["l1"]
        if estimate.score_map is not None:
            losses["focal"] = focal_loss(estimate.score_map, corners)
            total = total + losses["focal"]
        return {"loss": total, **losses}

    def _crops(self, labelled: Labelled, region: Box, is_search: bool, jitter: Jitter) -> Crops:
        spec = self.network.spec
        side = spec.search_size if is_search else spec.template_size
        distance = jitter.distance(labelled) if spec.uses_points else None
        crops = crops_of(labelled.frame, region, side, spec, self.recipe.stream, distance)
        jitter.relight(crops.pixels[0, 0])
        if not jitter.mirrors:
            return crops
        return Crops(
            crops.pixels.flip(3),
            None if crops.inside is None else mirrored_corners(crops.inside, side),
            None if crops.cloud is None else mirrored(crops.cloud),
        )
