"""Drawing a few labelled frames of one recording, and the chance changes made to them."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from multimodal_tracker.core.box import Box
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.recordings.layouts import find_recordings
from multimodal_tracker.recordings.opening import open_recording
from multimodal_tracker.recordings.recording import Recording
from multimodal_tracker.recordings.settings import RecordingSettings, WantedModality
from multimodal_tracker.tracking.depth_gate import bulk_of
from multimodal_tracker.tracking.surface import core_depths
from multimodal_tracker.training.recipe import Recipe

_LEAST_SIDE = 4
_DISTANCE_JITTER = 0.02
_DRAWS = 100

logger = logging.getLogger(__name__)


class Labelled(NamedTuple):
    frame: Frame
    box: Box


def labelled_recordings(
    roots: Sequence[Path], modality: WantedModality, settings: RecordingSettings | None = None
) -> list[Recording]:
    """Every recording at or under the roots whose truth shows a target."""
    settings = replace(settings or RecordingSettings(), modality=modality)
    kept: list[Recording] = []
    for root in roots:
        found = [open_recording(path, settings) for path in find_recordings(root)]
        labelled = [each for each in found if each.truth and each.truth.visible.any()]
        if not labelled:
            raise InputError(f"{root} holds no recording with true boxes: `mmt label` makes them")
        if left_out := [each.name for each in found if each not in labelled]:
            logger.warning("left out for lack of truth: %s", ", ".join(left_out))
        kept += labelled
    return kept


class Clips:
    """Every recording is drawn equally often, whatever its length."""

    def __init__(self, recordings: Sequence[Recording], interval: int, preload: bool) -> None:
        self._interval = interval
        self._sources: list[tuple[Callable[[int], Frame], np.ndarray, np.ndarray]] = []
        for recording in recordings:
            assert recording.truth is not None
            boxes = recording.truth.boxes[: len(recording)]
            usable = np.flatnonzero((boxes[:, 2:] >= _LEAST_SIDE).all(axis=1))
            if len(usable):
                read = list(recording.frames()).__getitem__ if preload else recording.frame
                self._sources.append((read, boxes, usable))
        if not self._sources:
            raise InputError(f"no true box is at least {_LEAST_SIDE} pixels a side")

    def draw(self, rng: np.random.Generator, count: int) -> list[Labelled]:
        """Frames in time order, all within the interval, each with an image and the target."""
        for _ in range(_DRAWS):
            read, boxes, usable = self._sources[rng.integers(len(self._sources))]
            start = rng.choice(usable) - rng.integers(self._interval + 1)
            near = usable[slice(*usable.searchsorted([start, start + self._interval + 1]))]
            indices = np.sort(rng.choice(near, count, replace=len(near) < count)).tolist()
            clip = [Labelled(read(index), Box(*boxes[index].tolist())) for index in indices]
            if not any(box.clipped(frame.size).is_empty for frame, box in clip):
                return clip
        raise InputError("hardly any true box lies on its image: are they x,y,w,h in pixels?")


class Jitter:
    """One sample's chance changes. A mirrored sample is mirrored in all its crops."""

    def __init__(self, rng: np.random.Generator, recipe: Recipe) -> None:
        self._rng, self._recipe = rng, recipe
        self.mirrors = recipe.flip and rng.random() < 0.5

    def guess(self, box: Box) -> Box:
        """Where a tracker might have expected a target that is in this box."""
        w, h = np.exp(self._recipe.scale_jitter * self._rng.standard_normal(2)) * box[2:]
        shift = math.sqrt(w * h) * self._recipe.centre_jitter * (self._rng.random(2) - 0.5)
        return Box.from_center(*box.center, float(w), float(h)).shifted(*shift.tolist())

    def distance(self, labelled: Labelled) -> float | None:
        """The depth at which it might have expected it."""
        frame, box = labelled
        if frame.depth is None or not len(depths := core_depths(frame.depth, box)):
            return None
        return bulk_of(depths)[0] * math.exp(_DISTANCE_JITTER * self._rng.standard_normal())

    def relight(self, rgb: Tensor) -> None:
        """Change the brightness of an (S, S, 3) crop in place."""
        gain = 1 + self._recipe.brightness_jitter * self._rng.uniform(-1, 1)
        cv2.convertScaleAbs(rgb.numpy(), rgb.numpy(), gain)

    def corners(self, region: Box, box: Box) -> Tensor:
        """A box as (1, 4) corners in fractions of the region's crop."""
        corners = torch.tensor([region.relative(box).corners])
        return mirrored_corners(corners, 1) if self.mirrors else corners


def mirrored_corners(corners: Tensor, width: float) -> Tensor:
    left, top, right, bottom = corners.unbind(-1)
    return torch.stack([width - right, top, width - left, bottom], dim=-1)
