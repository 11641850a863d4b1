"""One moment, before and after its messages are decoded."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from multimodal_tracker.core.frame import Frame


@dataclass(frozen=True, eq=False)
class Pair:
    """An RGB message and its partner; either may be None.

    The stamp is RGB's, in nanoseconds. `received` is when that message came, by `time.monotonic`.
    """

    stamp: int
    received: float
    rgb: Any = None
    second: Any = None


@dataclass(frozen=True, eq=False)
class View:
    """A pair as a frame, with the header that results on it carry."""

    stamp: int
    received: float
    header: Any
    frame: Frame

    @cached_property
    def nbytes(self) -> int:
        return sum(image.nbytes for image in self.frame.images.values())
