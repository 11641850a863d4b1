"""What the node has to say about one frame."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from multimodal_tracker.core.box import Size
from multimodal_tracker.core.track import Status, Track
from multimodal_tracker.ros.pair import View


@dataclass(frozen=True, eq=False)
class Identity:
    """A target's id and class. One that was given no id is numbered, and `is_named` is false."""

    id: str
    label: str
    is_named: bool

    def frame(self, target_frame: str) -> str:
        """Its TF frame."""
        return f"{target_frame}_{self.id}" if self.is_named else target_frame


class Finding(NamedTuple):
    """One target on one frame. `measured` is the network's newest track, perhaps of an earlier."""

    target: Identity
    track: Track
    measured: Track

    @property
    def is_carried(self) -> bool:
        return self.track is not self.measured

    def with_mask(self, size: Size) -> Track:
        """The track; a carried one gets the network's last mask, moved as its box has."""
        old, new, mask = self.measured.box, self.track.box, self.measured.mask
        is_seen = self.track.status is Status.TRACKING
        if not (self.is_carried and is_seen and old and new and mask is not None):
            return self.track
        wider, taller = new.w / old.w, new.h / old.h
        move = np.array([[wider, 0, new.x - wider * old.x], [0, taller, new.y - taller * old.y]])
        return replace(self.track, mask=cv2.warpAffine(mask * np.uint8(255), move, size) > 127)


class Result(NamedTuple):
    """The answer to one frame.

    Attributes:
        findings: One for each target, the oldest first. None while idle.
        seconds: From the start of decoding to the answer.
        is_behind: Whether the next frame is waiting already.
    """

    view: View
    findings: list[Finding]
    seconds: float
    is_behind: bool

    @property
    def latency(self) -> float:
        """Seconds from the image's receipt until now."""
        return time.monotonic() - self.view.received
