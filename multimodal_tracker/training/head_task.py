"""Samples and losses for the head and prompts on SAM 2.1, whose base stays frozen."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.settings import TrackerSettings
from multimodal_tracker.models.bases.sam2.glimpses import cell_grid, centre_and_size
from multimodal_tracker.models.bases.sam2.head import Verdict
from multimodal_tracker.models.network import Network
from multimodal_tracker.models.overlap import generalised_iou, iou
from multimodal_tracker.models.trees import concatenated, mapped
from multimodal_tracker.runtime.engine import engine_for
from multimodal_tracker.training.lessons import Lessons
from multimodal_tracker.training.recipe import Recipe
from multimodal_tracker.training.rehearsal import Lesson
from multimodal_tracker.training.task import Sources, Task
from multimodal_tracker.training.variations import varied, with_bias

# A box counts as on the target from the first overlap, and fully from the second.
_OVERLAPS = (0.25, 0.5)
_CENTRE_SPREAD = 0.1  # in the target's sizes
_CENTRE_WEIGHT = 0.5
_VALIDATION_BATCH = 32


class HeadTask(Task):
    """The base runs once, beforehand. `interval` is the most frames between two that it sees."""

    def __init__(self, network: Network, recipe: Recipe, sources: Sources) -> None:
        super().__init__(network, recipe)
        if recipe.tune_base or sources.start is None or not network.spec.head:
            raise InputError(f"{network.spec.name} trains only its head, on a base with weights")
        base, start, machine = replace(network.spec, head=False), sources.start, sources.machine
        engine = cache(lambda: engine_for(base, start, TrackerSettings(device=machine.device)))
        identity = f"{base.search_size} {base.search_factor} {base.templates} {start.sha256}"
        self._lessons, self._held_out = (
            Lessons(recordings, engine, identity, recipe.interval, sources.cache)
            for recordings in (sources.training, sources.validation)
        )

    def sample(self, rng: np.random.Generator, searches: int) -> Lesson:
        return varied(self._lessons[int(rng.integers(len(self._lessons)))], rng, self.recipe)

    def forward(self, batch: Lesson) -> dict[str, Tensor]:
        # Positions need more bits than bfloat16 has.
        with torch.autocast(batch.corners.device.type, enabled=False):
            return self._losses(self.network.prompts["head"](with_bias(batch)), batch.corners)

    @torch.no_grad()
    def validate(self, device: torch.device) -> float:
        """The mean overlap in percent, on the held-out frames that show the target."""
        head, every, overlaps = self.network.prompts["head"].eval(), range(len(self._held_out)), []
        for first in every[::_VALIDATION_BATCH]:
            lessons = [self._held_out[index] for index in every[first:][:_VALIDATION_BATCH]]
            batch = mapped(lambda x: x.to(device), concatenated(lessons))
            overlaps.append(iou(head(with_bias(batch)).corners, batch.corners))
        return 100 * float(torch.cat(overlaps).nanmean())

    def _losses(self, verdict: Verdict, corners: Tensor) -> dict[str, Tensor]:
        centre, size = centre_and_size(corners)
        is_shown = ((centre > 0) & (centre < 1)).all(1)
        centre, size, corners = (x.nan_to_num(0.5) for x in (centre, size, corners))

        def misfit(boxes: Tensor) -> Tensor:
            """(B, K) for (B, K, 4)."""
            l1 = ((boxes - corners[:, None]) / size.repeat(1, 2)[:, None]).abs().mean(2)
            giou = 1 - generalised_iou(boxes, corners[:, None])
            return self.recipe.giou_weight * giou + self.recipe.l1_weight * l1

        side = round(verdict.centres.shape[1] ** 0.5)
        spread = (_CENTRE_SPREAD * size).clamp(min=0.5 / side)[:, None]
        nearness = -((cell_grid(side, centre) - centre[:, None]) / spread).square().sum(2) / 2
        heat = nearness.softmax(1)
        overlap = is_shown * iou(verdict.corners.detach(), corners)
        is_on_target = ((overlap - _OVERLAPS[0]) / (_OVERLAPS[1] - _OVERLAPS[0])).clamp(0, 1)
        losses = {
            "centre": is_shown
            * _CENTRE_WEIGHT
            * F.cross_entropy(verdict.centres, heat, reduction="none"),
            "cells": is_shown * (heat * misfit(verdict.boxes)).sum(1),
            "edges": (overlap > _OVERLAPS[0]) * misfit(verdict.corners[:, None])[:, 0],
            "presence": F.binary_cross_entropy_with_logits(verdict.presence, is_on_target),
        }
        means = {name: values.mean() for name, values in losses.items()}
        return {"loss": torch.stack([*means.values()]).sum(), **means, "iou": overlap.mean()}
