"""The rendered scene as a recording."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from multimodal_tracker.core.box import Size
from multimodal_tracker.core.camera import Intrinsics
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.recordings.recording import Recording, Truth
from multimodal_tracker.recordings.scene.action import Action
from multimodal_tracker.recordings.scene.imperfections import (
    colour_camera,
    depth_camera,
    thermal_camera,
)
from multimodal_tracker.recordings.scene.renderer import Room, View
from multimodal_tracker.recordings.scene.settings import SceneSettings, Story


class RenderedScene(Recording):
    """Frames with RGB, thermal, depth, intrinsics and a camera pose, rendered when asked for."""

    def __init__(self, settings: SceneSettings | None = None) -> None:
        self.settings = settings = settings or SceneSettings()
        self.name = f"{settings.story}-{settings.seed}"
        self.modality = settings.modality
        self.fps = settings.fps
        self._size = width, height = Size(settings.width, settings.height)
        focal = min(0.85 * width, 1.5 * height)
        self._camera = Intrinsics(focal, focal, (width - 1) / 2, (height - 1) / 2)
        self._action = Action(np.random.default_rng(settings.seed), settings.story)

    def __len__(self) -> int:
        return self.settings.length

    def frames(self) -> Iterator[Frame]:
        return map(self.frame, range(len(self)))

    def frame(self, index: int) -> Frame:
        index = range(len(self))[index]
        return replace(self.frame_at(index / self.fps), stamp=self.stamp_at(index))

    def frame_at(self, seconds: float) -> Frame:
        """The frame at any time from 0 on; the same time always gives the same frame."""
        image, depth = self._view(seconds).render()
        rng = np.random.default_rng([self.settings.seed, round(1000 * seconds)])
        return Frame(
            rgb=colour_camera(image[..., :3], self._action.brightness(seconds), rng),
            thermal=thermal_camera(image[..., 3], rng),
            depth=depth_camera(depth, rng),
            intrinsics=self._camera,
            stamp=seconds,
            camera_pose=self._action.camera_pose(seconds),
        )

    @cached_property
    def truth(self) -> Truth:  # type: ignore[override]
        """The box of the target's visible pixels and the mean of their points; NaN when hidden."""
        boxes, positions = np.full((len(self), 4), np.nan), np.full((len(self), 3), np.nan)
        for index in range(len(self)):
            if seen := self._view(index / self.fps).target(self.settings.whole):
                boxes[index], positions[index] = seen
        return Truth(boxes, positions=positions)

    def _view(self, seconds: float) -> View:
        people, pose = self._action.people(seconds), self._action.camera_pose(seconds)
        room = _room(self.settings.seed, has_stack=self.settings.story == Story.TOUR)
        return View(room, people, pose, self._camera, self._size)


@lru_cache(maxsize=1)
def _room(seed: int, has_stack: bool) -> Room:
    """Lighting a room takes seconds, so scenes of one seed share it."""
    return Room(np.random.default_rng([seed, 1]), has_stack)
