"""What folders, videos and bags share: they decode shots, and here those become frames."""

from __future__ import annotations

import logging
import re
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path

from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.recordings.recording import Recording
from multimodal_tracker.recordings.settings import RecordingSettings
from multimodal_tracker.sensors.alignment import Aligner, Shot, calibration_of

logger = logging.getLogger(__name__)

# How many frames back to look, in turn, to tell whether thermal is frozen.
_REACHES = (1, 8, 64)
_MAX_KINDS = 10  # of fault that are logged, each once


class StoredRecording(Recording):
    """A recording in files. An unusable stream is left out of its frames, and reported."""

    def __init__(self, path: Path, settings: RecordingSettings) -> None:
        self._path, self._settings = path, settings
        self._calibration = calibration_of(settings)
        self._reported: set[str] = set()

    @abstractmethod
    def shots(self, indices: range) -> Iterator[Shot]:
        """A run of consecutive frames, decoded but not aligned."""

    def frames(self) -> Iterator[Frame]:
        aligner = Aligner(self._calibration)
        number = troubled = 0
        for number, shot in enumerate(self.shots(range(len(self))), 1):
            frame, problems = aligner.align(shot)
            troubled += bool(problems)
            for line in problems:
                kind = re.sub(r"\d+", "", line)
                if kind not in self._reported and len(self._reported) < _MAX_KINDS:
                    self._reported.add(kind)
                    logger.warning("%s, frame %d: %s", self._path, number, line)
            yield frame
        if troubled:
            logger.warning("%s: %d of %d frames had a fault", self._path, troubled, number)
        if number < len(self):
            logger.warning("%s ends after %d of its %d frames", self._path, number, len(self))

    def frame(self, index: int) -> Frame:
        index = range(len(self))[index]
        for reach in _REACHES if self.modality is Modality.THERMAL else (0,):
            aligner, indices = Aligner(self._calibration), range(max(index - reach, 0), index + 1)
            last = None
            for each, shot in zip(indices, self.shots(indices), strict=False):
                frame = aligner.align(shot).frame
                last = shot if each == index else None
            if last is None:
                raise InputError(f"{self._path} ends before frame {index + 1} of {len(self)}")
            if aligner.watch.is_sure or Modality.THERMAL not in last.images or index <= reach:
                break
        return frame
