"""What the tracker knows of its target at one frame."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np

from multimodal_tracker.core.arrays import Array, Mask
from multimodal_tracker.core.box import Box
from multimodal_tracker.core.choices import Choice, Modality

Vector3 = tuple[float, float, float]


class Status(Choice):
    """Whether the box was measured, predicted or given up."""

    TRACKING = "tracking"
    COASTING = "coasting"
    LOST = "lost"


@dataclass(frozen=True, eq=False)
class Box3D:
    """An oriented box in metres. The columns of `rotation` (3, 3) are its axes, right-handed."""

    center: Vector3
    extent: Vector3
    rotation: Array

    @property
    def corners(self) -> Array:
        """(8, 3); two corners share an edge where their indices differ in one bit."""
        signs = np.array(list(product((-0.5, 0.5), repeat=3)))
        return np.asarray((signs * self.extent) @ self.rotation.T + self.center)


@dataclass(frozen=True, eq=False)
class Track:
    """The target at one frame. All 3D values use the axes of the camera's optical frame.

    Attributes:
        status: Tracking, coasting or lost.
        score: Confidence, from 0 to 1.
        box: In pixels, inside the image; None while lost.
        mask: (H, W), the target's visible pixels; None unless tracking.
        position: The centre of the target's visible surface, in metres.
        box3d: The oriented box around that surface.
        velocity: Metres a second; against the fixed frame where frames have a `camera_pose`.
        covariance: (6, 6), of position and then velocity.
        search_region: Where the network looked; it may reach past the image.
        attention: (h, w) from 0 to 1 over `search_region`: where the temporal tokens look.
        streams: The streams that this frame's result rests on.
        unseen_for: Seconds since the target was last measured.
    """

    status: Status
    score: float
    box: Box | None = None
    mask: Mask | None = None
    position: Vector3 | None = None
    box3d: Box3D | None = None
    velocity: Vector3 | None = None
    covariance: Array | None = None
    search_region: Box | None = None
    attention: Array | None = None
    streams: tuple[Modality, ...] = ()
    unseen_for: float = 0.0
