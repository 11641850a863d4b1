"""Which of a target's earlier views a step is shown."""

from __future__ import annotations

from collections import deque
from typing import Generic, TypeVar

from multimodal_tracker.core.choices import Sampling
from multimodal_tracker.models.spec import Base, ModelSpec

T = TypeVar("T")

CAPACITY = 64
_RELIABLE = 0.5


class TemplateMemory(Generic[T]):
    """PromptTrack's memory (section 3.2 and appendix A): `count` templates, the first among them.

    Draws are the paper's. The one difference: past `capacity` templates only every n-th is kept,
    n doubling each time, so a uniform draw lands less than n steps before the paper's.
    """

    def __init__(self, count: int, sampling: Sampling, capacity: int = CAPACITY) -> None:
        self._count, self._sampling, self._capacity = count, sampling, capacity
        self._templates: dict[int, T] = {}
        self._added = 0
        self._stride = 1
        self._newest: deque[int] = deque(maxlen=count - 1)
        self._best: dict[int, float] = {}

    def __len__(self) -> int:
        """How many templates are held."""
        return len(self._templates)

    def add(self, template: T, score: float) -> None:
        step = self._added
        self._added += 1
        self._templates[step] = template
        if step:
            self._newest.append(step)
            self._best[step] = score
        if len(self._best) >= self._count:
            del self._best[min(self._best, key=self._best.__getitem__)]
        if step >= self._capacity * self._stride:
            self._stride *= 2
        self._templates = {
            step: template
            for step, template in self._templates.items()
            if step % self._stride == 0 or step in self._newest or step in self._best
        }

    def draw(self) -> list[T]:
        """Up to `count` templates, oldest first."""
        return [self._templates[step] for step in (0, *self._later_steps())]

    def _later_steps(self) -> list[int]:
        if self._sampling == Sampling.LAST or self._added <= self._count:
            return list(self._newest)
        if self._sampling == Sampling.TOP:
            return list(self._best)
        segment = self._added // self._count  # Equation 12
        middles = (index * segment + segment // 2 for index in range(1, self._count))  # Equation 13
        return [middle - middle % self._stride for middle in middles]


class OnlineTemplate(Generic[T]):
    """The first template, and for MixFormer and STARK a second that is renewed at intervals.

    STARK takes the interval's last frame if that is reliable. MixFormer takes the interval's most
    reliable frame, and goes back to the first template if there was none.
    """

    def __init__(self, spec: ModelSpec) -> None:
        self._interval, self._takes_best = spec.update_interval, spec.base == Base.MIXFORMER
        self._drawn: list[T] = []
        self._best: tuple[float, list[T]] = (_RELIABLE, [])
        self._step = -1

    def add(self, template: T, score: float) -> None:
        self._step += 1
        if not self._step:
            self._drawn = [template]
            return
        is_due = self._step % self._interval == 0
        if score > self._best[0] and (self._takes_best or is_due):
            self._best = score, [template]
        if is_due:
            if self._takes_best or self._best[1]:
                self._drawn[1:] = self._best[1]
            self._best = _RELIABLE, []

    def draw(self) -> list[T]:
        return list(self._drawn)
