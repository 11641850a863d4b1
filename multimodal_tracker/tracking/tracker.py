"""The tracker that the node, the command and the library all use."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from multimodal_tracker.core.box import Box
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.core.marking import checked_target
from multimodal_tracker.core.settings import TrackerSettings
from multimodal_tracker.core.track import Track
from multimodal_tracker.models.registry import SOURCES
from multimodal_tracker.models.spec import Base, Prompts
from multimodal_tracker.runtime.engine import Engine, load_engine
from multimodal_tracker.tracking.box_pursuit import BoxPursuit
from multimodal_tracker.tracking.mask_pursuit import MaskPursuit
from multimodal_tracker.tracking.target import Target


class Tracker:
    """Follows one object: `load` it, `start` it on a frame, then `update` it with each new one."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._target: Target | None = None

    @classmethod
    def load(cls, model: str = "auto", **settings: Any) -> Tracker:
        """Load a model by name. The keywords are the fields of `TrackerSettings`."""
        return cls.from_settings(TrackerSettings(model, **settings))

    @classmethod
    def from_settings(cls, settings: TrackerSettings) -> Tracker:
        return cls(load_engine(settings))

    def spawn(self) -> Tracker:
        """Another tracker, with no target yet, on the same loaded network."""
        return type(self)(self._engine)

    @property
    def settings(self) -> TrackerSettings:
        """The settings in force, with every `auto` resolved."""
        return self._engine.settings

    @property
    def weights_sha256(self) -> str:
        return self._engine.weights_sha256

    @property
    def description(self) -> str:
        """One line on what runs where."""
        settings, spec = self.settings, self._engine.spec
        prompts = spec.prompts_for(settings.modality)
        added = "no prompts" if prompts == Prompts.NONE else f"{prompts} prompts"
        added = f"trained head, {added}" if spec.head else added
        streams = " and ".join(settings.streams)
        return (
            f"{spec.name} ({SOURCES[spec.base].title} at {spec.search_size} px, {added}) "
            f"on {settings.device} with the {settings.backend} backend, tracking in {streams}"
        )

    def start(self, frame: Frame, target: Sequence[float]) -> Track:
        """Follow the object in a box (x, y, w, h) or under a point (x, y), in pixels.

        Raises `InputError` if it marks nothing; the earlier target is then kept.
        """
        frame = self._own_streams(frame)
        if not frame.images:
            raise InputError(f"the frame has no image for a {self.settings.modality} tracker")
        mark = checked_target(target, frame.size)
        pursuit = MaskPursuit if self._engine.spec.base == Base.SAM2 else BoxPursuit
        self._target = Target(pursuit(self._engine, frame, mark), frame, self.settings.max_coast)
        return self._target.first_track

    def update(self, frame: Frame, expected: Box | None = None) -> Track:
        """Find the target in the next frame. The same frames always give the same tracks.

        `expected` is where something that saw the frames in between believes the target to be.
        """
        if self._target is None:
            raise InputError("the tracker has no target: call start() first")
        return self._target.update(self._own_streams(frame), expected)

    def _own_streams(self, frame: Frame) -> Frame:
        own = self.settings.streams
        others: dict[str, Any] = {stream.value: None for stream in Modality if stream not in own}
        return replace(frame, **others)
