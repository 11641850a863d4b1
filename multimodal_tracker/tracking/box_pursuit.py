"""The papers' own loop: search around the last box, and take the network's answer as the next."""

from __future__ import annotations

import math

import numpy as np
import torch

from multimodal_tracker.core.box import Box, Size
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError, ModelError
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.core.marking import Mark
from multimodal_tracker.core.track import Status, Track
from multimodal_tracker.models.bases.boxes import BoxEstimate, BoxStep, Crops
from multimodal_tracker.models.spec import Base
from multimodal_tracker.models.trees import concatenated
from multimodal_tracker.runtime.engine import Engine, example_step
from multimodal_tracker.tracking.crops import crops_of, square_region
from multimodal_tracker.tracking.depth_gate import DepthGate
from multimodal_tracker.tracking.surface import core_of
from multimodal_tracker.tracking.templates import OnlineTemplate, TemplateMemory

_LEAST_SIDE = 10
_DEPTH_SAMPLES_A_SIDE = 16


class BoxPursuit:
    """A short-term tracker, as published: it answers every frame that it sees, however unsure."""

    def __init__(self, engine: Engine, frame: Frame, mark: Mark) -> None:
        self._engine, self._spec = engine, engine.spec
        if not isinstance(mark, Box):
            raise InputError(f"{self._spec.name} starts from a box; fast and accurate take a point")
        if not self._seeing(frame):
            raise InputError(f"{self._spec.name} cannot start on a frame without RGB")
        self._box, self._unseen_for = mark, 0.0
        self._gate = DepthGate(_DEPTH_SAMPLES_A_SIDE)
        self._gate.correct(frame.depth, core_of(mark))
        self._step: BoxStep = example_step(self._spec, engine.settings)
        self._templates: TemplateMemory[Crops] | OnlineTemplate[Crops]
        if self._spec.base == Base.OSTRACK:
            self._templates = TemplateMemory(self._spec.templates, engine.settings.sampling)
        else:
            self._templates = OnlineTemplate(self._spec)
        self._templates.add(self._template(frame), 1.0)
        self.first_track = Track(Status.TRACKING, 1.0, mark, streams=self._used(frame))

    def update(self, frame: Frame, dt: float, hint: Box | None) -> Track:
        self._gate.advance(dt)
        if hint is not None:
            self._box = Box.from_center(*hint.center, self._box.w, self._box.h)
        if not self._seeing(frame):
            return self._blind(dt)
        self._unseen_for = 0.0
        region = square_region(self._box, self._spec.search_factor)
        estimate = self._estimate(frame, region)
        score, fractions = float(estimate.score), estimate.box[0].tolist()
        if not math.isfinite(sum(fractions, score)):
            raise ModelError(f"{self._spec.name} gave no finite box: try the eager backend")
        self._box = _kept_inside(region.absolute(Box.from_center(*fractions)), frame.size)
        if self._spec.uses_points:
            self._gate.correct(frame.depth, core_of(self._box))
        if self._spec.renews_templates:
            self._templates.add(self._template(frame), score)
        attention = None
        if estimate.attention is not None and self._engine.settings.attention:
            weights = estimate.attention.numpy()
            attention = weights.reshape(math.isqrt(weights.size), -1) / max(weights.max(), 1e-12)
        return Track(
            Status.TRACKING,
            score,
            self._box,
            search_region=region,
            attention=attention,
            streams=self._used(frame),
        )

    def rescale(self, old: Size, new: Size) -> None:
        self._box = self._box.rescaled(old, new)

    def cut(self) -> None:
        """These trackers have no motion to forget."""

    def _estimate(self, frame: Frame, region: Box) -> BoxEstimate:
        drawn = self._templates.draw()
        # Shapes are fixed, so the first template fills the slots that a young memory leaves empty.
        templates = concatenated([drawn[0]] * (self._spec.templates - len(drawn)) + drawn)
        search = self._crops(frame, region, self._spec.search_size)
        estimate = self._engine.runtime.run(self._step._replace(templates=templates, search=search))
        if estimate.tokens is not None:
            self._step = self._step._replace(tokens=estimate.tokens, is_first=torch.tensor([False]))
        return estimate

    def _template(self, frame: Frame) -> Crops:
        region = square_region(self._box, self._spec.template_factor)
        return self._crops(frame, region, self._spec.template_size)

    def _crops(self, frame: Frame, region: Box, side: int) -> Crops:
        second = self._engine.settings.modality
        return crops_of(frame, region, side, self._spec, second, self._gate.distance)

    def _seeing(self, frame: Frame) -> bool:
        return bool(frame.images) if self._spec.pairs_streams else frame.rgb is not None

    def _used(self, frame: Frame) -> tuple[Modality, ...]:
        if self._spec.pairs_streams or (self._spec.uses_points and frame.depth is not None):
            return tuple(frame.images)
        return (Modality.RGB,)

    def _blind(self, dt: float) -> Track:
        self._unseen_for += dt
        if self._unseen_for > self._engine.settings.max_coast:
            return Track(Status.LOST, 0.0, unseen_for=self._unseen_for)
        return Track(Status.COASTING, 0.0, self._box, unseen_for=self._unseen_for)


def _kept_inside(box: Box, size: Size) -> Box:
    """Clipped to the image as the official trackers do, which never let a box shrink away."""
    least = np.minimum(_LEAST_SIDE, size)
    first = np.clip(box.corners[:2], 0, size - least)
    last = np.clip(box.corners[2:], least, size)
    return Box(*first.tolist(), *np.maximum(last - first, least).tolist())
