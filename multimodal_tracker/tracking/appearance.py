"""What the target looks like in one stream, as the network's memory."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from multimodal_tracker.core.choices import Sampling
from multimodal_tracker.models.bases.sam2.memory import MAX_POINTERS, MAX_TEMPLATES, Memory
from multimodal_tracker.models.bases.sam2.network import Estimate
from multimodal_tracker.models.spec import ModelSpec
from multimodal_tracker.tracking.templates import TemplateMemory

_USUAL_SCORE_GAIN = 0.02
_USUAL_SCORE_SHARE = 0.97


class _View(NamedTuple):
    step: int
    template: Tensor
    pointer: Tensor
    glimpse: Tensor


class Appearance:
    """The newest views of the target, and older ones drawn from PromptTrack's template memory."""

    def __init__(self, spec: ModelSpec, sampling: Sampling, first: Estimate, score: float) -> None:
        self._spec = spec
        self._step = 0
        self._first = _View(0, first.template, first.pointer, first.glimpse)
        self._newest: deque[_View] = deque(maxlen=MAX_POINTERS - 1)
        self._archive = TemplateMemory[_View](spec.templates - spec.recent_templates, sampling)
        self._archive.add(self._first, score)
        self._usual_score = score

    def remember(self, estimate: Estimate, score: float) -> None:
        view = _View(self._step, estimate.template, estimate.pointer, estimate.glimpse)
        self._newest.appendleft(view)
        # A mask that takes in a neighbour scores a little lower. It must not be kept for good.
        if score >= _USUAL_SCORE_SHARE * self._usual_score:
            self._archive.add(view, score)
        self._usual_score += _USUAL_SCORE_GAIN * (score - self._usual_score)

    def advance(self) -> None:
        """Count a step that was taken on this stream."""
        self._step += 1

    def recall(self) -> Memory:
        """The memory for the next step."""
        views = {view.step: view for view in self._archive.draw()}
        for view in self._newest:
            if len(views) < self._spec.templates:
                views[view.step] = view
        return self._memory([views[step] for step in sorted(views)[1:]], self._newest)

    def recall_first(self) -> Memory:
        """The memory of the marked view alone, which no later mistake has touched."""
        return self._memory([], [])

    def _memory(self, later: Sequence[_View], newest: Sequence[_View]) -> Memory:
        first = self._first
        # SAM 2 has embeddings for six ages, so older templates take the last ones, in order.
        ages = [min(self._age(v), MAX_TEMPLATES - 1 - rank) for rank, v in enumerate(later)]
        pointed = [first, *newest]
        return Memory(
            *_in_slots([v.template for v in (first, *later)], [0, *ages], self._spec.templates),
            *_in_slots([v.pointer for v in pointed], list(map(self._age, pointed)), MAX_POINTERS),
            torch.stack([first.glimpse, (newest or pointed)[0].glimpse], dim=1),
        )

    def _age(self, view: _View) -> int:
        return min(self._step + 1 - view.step, MAX_POINTERS - 1)


def _in_slots(tensors: Sequence[Tensor], ages: Sequence[int], slots: int) -> tuple[Tensor, Tensor]:
    empty = slots - len(tensors)
    stacked = torch.stack([*tensors, *[tensors[0]] * empty], dim=1)
    return stacked, torch.tensor([[*ages, *[-1] * empty]])
