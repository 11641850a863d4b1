"""Samples and losses for prompts on SAM 2.1, which answers with a mask but is taught by boxes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from multimodal_tracker.core.box import Box
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.models.bases.sam2.memory import MAX_POINTERS, Memory
from multimodal_tracker.models.bases.sam2.network import Sam2, Step, corners_of
from multimodal_tracker.models.overlap import iou
from multimodal_tracker.models.prompts.clouds import mirrored
from multimodal_tracker.models.trees import concatenated
from multimodal_tracker.runtime.cropping import resized
from multimodal_tracker.tracking.crops import cloud_of
from multimodal_tracker.tracking.motion import search_region
from multimodal_tracker.tracking.patches import patch_of
from multimodal_tracker.tracking.sighting import Search, following, outlining
from multimodal_tracker.training.clips import Clips, Jitter, Labelled
from multimodal_tracker.training.losses import projection_loss
from multimodal_tracker.training.task import Task

_TEMPLATES = 2  # The marked one and a recent one


class Views(NamedTuple):
    """One frame's streams."""

    step: Step
    is_shown: Tensor  # (B * streams,) bool: neither missing nor blank
    corners: Tensor  # (B * streams, 4), the truth in fractions of the crop


class MaskSample(NamedTuple):
    templates: Views
    search: Views


class MaskTask(Task):
    """The frozen base outlines the target in two frames; with prompts it finds it in a third."""

    def sample(self, clips: Clips, rng: np.random.Generator, searches: int) -> MaskSample:
        jitter, count = Jitter(rng, self.recipe), min(_TEMPLATES, self.network.spec.templates)
        *earlier, last = clips.draw(rng, count + 1)
        return MaskSample(
            concatenated([self._views(each, None, jitter) for each in earlier]),
            self._views(last, jitter.guess(last.box), jitter),
        )

    def forward(self, batch: MaskSample) -> dict[str, Tensor]:
        step, is_shown, corners = batch.search
        memory = self._memory(batch.templates, is_shown)
        estimate = self.network(step._replace(memory=memory))
        overlap = iou(corners_of(estimate.mask.detach()), corners)
        losses = {
            "projection": projection_loss(estimate.mask, corners),
            # The tracker chooses between masks and between streams by this.
            "quality": F.l1_loss(estimate.quality, overlap, reduction="none"),
            "iou": overlap,
        }
        is_taught = memory.template_ages[:, 0] >= 0
        means = {name: (is_taught * values).mean() for name, values in losses.items()}
        return {"loss": means["projection"] + means["quality"], **means}

    @torch.no_grad()
    def _memory(self, templates: Views, is_searched: Tensor) -> Memory:
        streams = 1 + self.network.spec.pairs_streams
        estimate = self.network(templates.step)

        def by_stream(tensor: Tensor) -> Tensor:
            samples = tensor.unflatten(0, (len(is_searched) // streams, -1, streams))
            return samples.transpose(1, 2).flatten(0, 1)

        is_shown = by_stream(templates.is_shown)
        is_known = is_shown & is_shown[:, :1] & is_searched[:, None]
        ages = torch.where(is_known, torch.arange(is_shown.shape[1], device=is_shown.device), -1)

        def in_slots(tensor: Tensor, slots: int) -> tuple[Tensor, Tensor]:
            empty = slots - ages.shape[1]
            filled = by_stream(tensor)
            filled = torch.cat([filled, *[filled[:, :1]] * empty], dim=1)
            return filled, F.pad(ages, (0, empty), value=-1)

        return Memory(
            *in_slots(estimate.template, self.network.spec.templates),
            *in_slots(estimate.pointer, MAX_POINTERS),
        )

    def _views(self, labelled: Labelled, guess: Box | None, jitter: Jitter) -> Views:
        """Without a guess of where the target is, its true box marks it."""
        spec, (frame, box) = self.network.spec, labelled
        expected, blank = guess or box, Sam2.blank_step(spec, 1)
        region = search_region(expected, spec.search_factor, frame.size)
        in_crop = Box.from_corners(*jitter.corners(region, expected)[0].tolist())
        guide = outlining if guess is None else following
        step = blank._replace(guidance=guide(Search(Box(0, 0, 1, 1), in_crop), blank.guidance))
        if spec.uses_points:
            cloud = cloud_of(frame, region, spec.search_size, jitter.distance(labelled))
            step = step._replace(cloud=mirrored(cloud) if jitter.mirrors else cloud)

        views = []
        for stream in (Modality.RGB, self.recipe.modality)[: 1 + spec.pairs_streams]:
            image, crop = frame.images.get(stream), blank.crop
            patch = (
                None
                if image is None
                else patch_of(image, stream, region, region.relative(expected))
            )
            if patch is not None:
                patch = patch[:, ::-1].copy() if jitter.mirrors else patch
                crop = resized(patch, spec.search_size, crop.device).contiguous()
                if stream == Modality.RGB:
                    jitter.relight(crop[0])
            corners = jitter.corners(region, box).clamp(0, 1)
            views.append(
                Views(step._replace(crop=crop), torch.tensor([patch is not None]), corners)
            )
        return concatenated(views)
