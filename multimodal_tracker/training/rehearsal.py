"""Running the frozen base through recordings once, and keeping what the head would be shown.

The base is ten times the head's work, so every epoch after the first is nearly free. The true
boxes stand in for the head's answers, with errors that last for some frames, as its own do.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Box
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.models.bases.sam2.extents import MASK_STRIDE, fence
from multimodal_tracker.models.bases.sam2.glimpses import glimpse_of
from multimodal_tracker.models.bases.sam2.head import Evidence
from multimodal_tracker.models.trees import mapped
from multimodal_tracker.recordings.recording import Recording
from multimodal_tracker.runtime.engine import Engine
from multimodal_tracker.tracking.appearance import Appearance
from multimodal_tracker.tracking.crops import cloud_of
from multimodal_tracker.tracking.depth_gate import DepthGate
from multimodal_tracker.tracking.egomotion import EgoMotion
from multimodal_tracker.tracking.motion import search_region
from multimodal_tracker.tracking.patches import patch_of
from multimodal_tracker.tracking.sighting import Search, Sighting, Spotter, View

_EPISODE = 16
_LEAST_SIDE = 4
_LEADING_SHARES = {Modality.THERMAL: 0.15, Modality.EVENT: 0.15, Modality.DEPTH: 0.06}
_LEAST_MARKED_IOU = 0.5
# In the target's sizes: how far an episode's boxes err, and how often
_ERRORS, _ERROR_SHARES = (0.02, 0.05, 0.12), (0.45, 0.35, 0.2)
_ERROR_MEMORY = 0.7
# Masks are cut to the box in this share of episodes; the rest remember neighbours too.
_FENCED_SHARE, _FENCE_GROWTH = 0.75, 1.1
_MEMORABLE_SCORE, _MEMORABLE_IOU = 0.35, 0.6
_VELOCITY_GAIN, _LONGEST_SURPRISE = 0.4, 0.4
# Were the crop exactly around the prediction, it would give the true size and place away.
_ZOOM_JITTER, _SHIFT_JITTER = 0.2, 0.12


class Lesson(NamedTuple):
    """One frame. The evidence's masks lack the bias, so that depth can be withheld."""

    evidence: Evidence
    bias: Tensor  # (B, G, G)
    corners: Tensor  # (B, 4), the truth; NaN where the target is absent


class _Moment(NamedTuple):
    frame: Frame
    box: Box


def rehearse(
    engine: Engine, recording: Recording, most_stride: int, rng: np.random.Generator
) -> Iterator[Lesson]:
    """The engine's own head must be off."""
    for episode in _episodes(recording, most_stride, rng):
        yield from _Episode(engine, recording.modality, rng).lessons(episode)


def _episodes(
    recording: Recording, most_stride: int, rng: np.random.Generator
) -> Iterator[list[_Moment]]:
    """Runs of labelled frames, one after another. Each starts on a frame that shows the target."""
    truth = recording.truth
    assert truth is not None
    moments = (
        _Moment(frame, Box(*truth.boxes[index].tolist()))
        for index, frame in enumerate(islice(recording.frames(), len(truth.boxes)))
        if truth.unlabelled is None or not truth.unlabelled[index]
    )
    for first in moments:
        if not first.box.is_empty and min(first.box.clipped(first.frame.size)[2:]) >= _LEAST_SIDE:
            stride = int(rng.integers(most_stride)) + 1
            yield [first, *islice(moments, stride - 1, stride * (_EPISODE - 1), stride)]


class _Episode:
    def __init__(self, engine: Engine, second: Modality, rng: np.random.Generator) -> None:
        self._engine, self._spotter, self._second, self._rng = engine, Spotter(engine), second, rng
        self._cells = engine.spec.search_size // MASK_STRIDE
        self._deviation = rng.choice(_ERRORS, p=_ERROR_SHARES)
        self._error: Array = np.zeros(4)
        self._is_fenced = rng.random() < _FENCED_SHARE

    def lessons(self, moments: Sequence[_Moment]) -> Iterator[Lesson]:
        (frame, box), *later = moments
        if not later or (marked := self._marked(frame, box)) is None:
            return
        spec, settings = self._engine.spec, self._engine.settings
        appearance = Appearance(spec, settings.sampling, marked.estimate, marked.score)
        velocity, camera, gate = np.zeros(2), EgoMotion(frame), DepthGate(self._cells)
        gate.correct(frame.depth, marked.region, marked.crop_mask)
        stamp = seen_at = frame.stamp or 0.0
        for frame, truth in later:
            gate.advance(step := max((frame.stamp or 0.0) - stamp, 1e-3))
            stamp += step
            box = box.shifted(*camera.shift(frame, box, gate.distance).tolist())
            expected = box.shifted(*((stamp - seen_at) * velocity).tolist())
            region = self._region(expected, frame)
            if (view := self._view(frame, marked.stream, Search(region, expected))) is None:
                continue
            told = None if truth.is_empty else self._mistaken(truth)
            bias = gate.bias(frame.depth, region)
            bias = np.zeros((self._cells,) * 2, np.float32) if bias is None else bias
            memory = appearance.recall()
            sighting = self._seen(
                view._replace(memory=memory), Search(region, expected, bias), told
            )
            appearance.advance()
            estimate = mapped(Tensor.cpu, sighting.estimate)
            shown = estimate.features, estimate.masks, estimate.qualities, estimate.presence
            cloud = cloud_of(frame, region, self._cells, gate.distance)
            known = _corners(region, expected), memory.glimpses.cpu(), cloud
            corners = torch.full((1, 4), math.nan) if truth.is_empty else _corners(region, truth)
            yield Lesson(
                Evidence(*shown, estimate.picture, *known), torch.from_numpy(bias)[None], corners
            )
            if told is not None:
                limit = _LONGEST_SURPRISE * math.sqrt(told.area)
                surprise = np.subtract(told.center, expected.center).clip(-limit, limit)
                box, velocity = told, velocity + _VELOCITY_GAIN * surprise / (stamp - seen_at)
                gate.correct(frame.depth, region, sighting.crop_mask)
                seen_at = stamp
                if sighting.score >= _MEMORABLE_SCORE and sighting.box.iou(told) >= _MEMORABLE_IOU:
                    appearance.remember(sighting.estimate, sighting.score)

    def _marked(self, frame: Frame, box: Box) -> Sighting | None:
        """The target in the stream that will lead: by chance, or because the other fails."""
        search = Search(self._region(box, frame), box)
        order = list(dict.fromkeys([Modality.RGB, self._second]))
        if self._rng.random() < _LEADING_SHARES.get(self._second, 0):
            order.reverse()
        views = filter(None, (self._view(frame, stream, search) for stream in order))
        found = self._spotter.outline(views, search)
        return next((each for each in found if each.box.iou(box) >= _LEAST_MARKED_IOU), None)

    def _seen(self, view: View, search: Search, told: Box | None) -> Sighting:
        """As the network would see it, had its head answered `told`."""
        if told is None:
            return next(self._spotter.follow([view], search))
        corners = _corners(search.region, told)
        if self._is_fenced:
            bounds = fence(corners, _FENCE_GROWTH, self._cells)[0].numpy()
            search = search._replace(expected=told, bias=search.bias + bounds)
        sighting = next(self._spotter.follow([view], search))
        picture = sighting.estimate.picture
        glimpse = glimpse_of(
            picture, *(x.to(picture.device) for x in (sighting.estimate.mask, corners))
        )
        return sighting._replace(estimate=sighting.estimate._replace(glimpse=glimpse))

    def _view(self, frame: Frame, stream: Modality, search: Search) -> View | None:
        def patch(of: Modality) -> Array | None:
            image, focus = frame.images.get(of), search.region.relative(search.expected)
            return None if image is None else patch_of(image, of, search.region, focus)

        return View.of(stream, self._second, patch)

    def _region(self, expected: Box, frame: Frame) -> Box:
        zoom, across, down = self._rng.normal(0, (_ZOOM_JITTER, _SHIFT_JITTER, _SHIFT_JITTER))
        around = expected.absolute(Box(across, down, 1, 1))
        return search_region(around, self._engine.spec.search_factor * math.exp(zoom), frame.size)

    def _mistaken(self, box: Box) -> Box:
        fresh = math.sqrt(1 - _ERROR_MEMORY**2) * self._rng.normal(0, self._deviation, 4)
        self._error = (_ERROR_MEMORY * self._error + fresh).clip(-0.35, 0.35)
        return box.absolute(Box.from_corners(*np.add(self._error, (0, 0, 1, 1)).tolist()))


def _corners(region: Box, box: Box) -> Tensor:
    return torch.tensor([region.relative(box).corners])
