"""Chance changes to a rehearsed frame, so that each pass of the base goes further."""

from __future__ import annotations

import numpy as np
import torch

from multimodal_tracker.core.box import Box
from multimodal_tracker.models.bases.sam2.head import Evidence
from multimodal_tracker.models.prompts.clouds import mirrored
from multimodal_tracker.training.clips import Jitter, mirrored_corners
from multimodal_tracker.training.recipe import Recipe
from multimodal_tracker.training.rehearsal import Lesson

_SECOND_DROPOUT, _RGB_DROPOUT = 0.25, 0.15
_BIAS_DROPOUT = 0.3
# The features are rich enough to learn a few scenes by heart.
_FEATURE_DROPOUT = 0.3
_JITTERED_SHARE = 0.4


def with_bias(lesson: Lesson) -> Evidence:
    return lesson.evidence._replace(masks=lesson.evidence.masks + lesson.bias[:, None])


def varied(lesson: Lesson, rng: np.random.Generator, recipe: Recipe) -> Lesson:
    """Changes the lesson's tensors in place."""
    evidence, jitter = lesson.evidence, Jitter(rng, recipe)
    if rng.random() < _SECOND_DROPOUT:
        without_second(lesson)
    elif rng.random() < _BIAS_DROPOUT:
        lesson.bias.zero_()
    has_second = evidence.picture[:, 3].any() or evidence.cloud.depth.any()
    if has_second and rng.random() < _RGB_DROPOUT:
        _without_rgb(evidence)
    kept = rng.random(evidence.features.shape[-1]) >= _FEATURE_DROPOUT
    evidence.features.mul_(torch.tensor(kept / (1 - _FEATURE_DROPOUT), dtype=torch.float32))
    order = [*rng.permutation(3)]
    evidence.picture[:, :3] = evidence.picture[:, order]
    evidence.glimpses[:, :, :3] = evidence.glimpses[:, :, order]
    if rng.random() < _JITTERED_SHARE:
        guess = jitter.guess(Box.from_corners(*evidence.expected[0].tolist()))
        evidence.expected[0] = torch.tensor(guess.corners)
    return _mirrored(lesson) if jitter.mirrors else lesson


def without_second(lesson: Lesson) -> None:
    evidence = lesson.evidence
    for each in (
        evidence.picture[:, 3],
        evidence.glimpses[:, :, 3],
        evidence.cloud.depth,
        lesson.bias,
    ):
        each.zero_()


def _without_rgb(evidence: Evidence) -> None:
    """The masks are usually enough, and the prompts would learn little beside them."""
    for each in (evidence.features, evidence.qualities, evidence.picture[:, :3]):
        each.zero_()
    evidence.masks.fill_(-10)


def _mirrored(lesson: Lesson) -> Lesson:
    evidence = lesson.evidence
    side = round(evidence.features.shape[1] ** 0.5)
    evidence = evidence._replace(
        features=evidence.features.unflatten(1, (side, side)).flip(2).flatten(1, 2),
        masks=evidence.masks.flip(-1),
        picture=evidence.picture.flip(-1),
        expected=mirrored_corners(evidence.expected, 1),
        glimpses=evidence.glimpses.flip(-1),
        cloud=mirrored(evidence.cloud),
    )
    return Lesson(evidence, lesson.bias.flip(-1), mirrored_corners(lesson.corners, 1))
