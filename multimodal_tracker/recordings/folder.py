"""Sequence folders: one image file per stream and frame."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from multimodal_tracker.core.box import size_of
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.recordings.camera_files import read_camera_files
from multimodal_tracker.recordings.layouts import choose_modality, list_images, stream_folders
from multimodal_tracker.recordings.recording import DEFAULT_FPS, Truth
from multimodal_tracker.recordings.settings import RecordingSettings
from multimodal_tracker.recordings.stored import StoredRecording
from multimodal_tracker.recordings.truth import read_truth, read_truth_file
from multimodal_tracker.sensors.alignment import Shot
from multimodal_tracker.sensors.decoding import read_image


class SequenceFolder(StoredRecording):
    """A sequence of LasHeR, RGBT234, GTOT, VTUAV, DepthTrack, VOT, VisEvent, OTB or their like."""

    def __init__(self, path: Path, settings: RecordingSettings) -> None:
        super().__init__(path, settings)
        folders = stream_folders(path)
        self.name = path.absolute().name if path.name != ".." else path.resolve().name
        self.modality = choose_modality(path, list(folders), settings.wanted)
        self.fps = settings.fps or _stated_fps(path / "sequence") or DEFAULT_FPS
        self._files = {each: list_images(folders[each]) for each in (Modality.RGB, self.modality)}
        if (count := len(self._files[self.modality])) != len(self):
            raise InputError(
                f"{folders[Modality.RGB]} has {len(self)} images but "
                f"{folders[self.modality]} has {count}, so they cannot be paired"
            )
        self._cameras = read_camera_files(path, len(self))

    def __len__(self) -> int:
        return len(self._files[Modality.RGB])

    @cached_property
    def truth(self) -> Truth | None:  # type: ignore[override]
        if self._settings.truth:
            return read_truth_file(Path(self._settings.truth), len(self))
        return read_truth(self._path, len(self))

    def shots(self, indices: range) -> Iterator[Shot]:
        cameras, settings = self._cameras, self._settings
        rig = None if settings.depth_registered else cameras.depth_rig
        for index in indices:
            images = {
                modality: read_image(files[index], modality, settings.depth_scale)
                for modality, files in self._files.items()
            }
            size = size_of(images[Modality.RGB])
            pose = None if cameras.poses is None else cameras.poses[index]
            yield Shot(images, self.stamp_at(index), size, cameras.camera, rig, pose)


def _stated_fps(path: Path) -> float:
    """The rate in a VOT `sequence` file, or 0."""
    text = path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
    stated = re.search(r"^fps\s*=\s*(\d+\.?\d*)", text, re.MULTILINE)
    return float(stated[1]) if stated else 0.0
