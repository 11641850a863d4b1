"""A video file, alone or with a thermal or event video of the same frames."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import cv2

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import size_of
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.limits import check_image_size
from multimodal_tracker.recordings.layouts import choose_modality, partner_videos
from multimodal_tracker.recordings.recording import DEFAULT_FPS, Truth
from multimodal_tracker.recordings.settings import RecordingSettings
from multimodal_tracker.recordings.stored import StoredRecording
from multimodal_tracker.recordings.truth import read_truth_file
from multimodal_tracker.sensors.alignment import Shot
from multimodal_tracker.sensors.encodings import to_stream


class Video(StoredRecording):
    """The n-th frames of two videos form a pair."""

    def __init__(self, path: Path, settings: RecordingSettings) -> None:
        super().__init__(path, settings)
        partners = partner_videos(path)
        if settings.second_video:
            if settings.wanted is Modality.DEPTH:
                raise InputError("a video has 8 bits and cannot hold depth: use 16-bit PNG files")
            partners = {settings.wanted or Modality.THERMAL: Path(settings.second_video)}
        self.name = path.stem
        self.modality = choose_modality(path, list(partners), settings.wanted)
        self._second = None if self.modality is Modality.RGB else partners[self.modality]
        self._length, fps = _length_and_rate(path)
        self.fps = settings.fps or fps
        # Encoders differ by a frame at the end.
        if self._second and abs((count := _length_and_rate(self._second)[0]) - len(self)) > 1:
            raise InputError(
                f"{path} has {len(self)} frames but {self._second} has {count}, "
                "so they cannot be paired"
            )

    def __len__(self) -> int:
        return self._length

    @cached_property
    def truth(self) -> Truth | None:  # type: ignore[override]
        named = self._settings.truth
        return read_truth_file(Path(named), len(self)) if named else None

    def shots(self, indices: range) -> Iterator[Shot]:
        seconds = _images(self._second, self.modality, indices.start) if self._second else iter(())
        rgbs = _images(self._path, Modality.RGB, indices.start)
        for index, rgb in zip(indices, rgbs, strict=False):
            images = {Modality.RGB: rgb}
            if (second := next(seconds, None)) is not None:
                images[self.modality] = second
            yield Shot(images, self.stamp_at(index), size_of(rgb))


@contextmanager
def _opened(path: Path) -> Iterator[cv2.VideoCapture]:
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    # An absolute path is never taken for a URL.
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    try:
        if not capture.isOpened():
            raise InputError("it is damaged, or no video that OpenCV can decode")
        sides = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
        check_image_size(*(int(capture.get(side)) for side in sides))
        yield capture
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    finally:
        capture.release()


def _length_and_rate(path: Path) -> tuple[int, float]:
    with _opened(path) as capture:
        length, fps = int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), capture.get(cv2.CAP_PROP_FPS)
        if length <= 0:  # a container that does not say
            length = sum(iter(capture.grab, False))
    return length, fps if fps > 0 else DEFAULT_FPS


def _images(path: Path, modality: Modality, start: int) -> Iterator[Array]:
    with _opened(path) as capture:
        if start:
            capture.set(cv2.CAP_PROP_POS_FRAMES, start)
        while (image := capture.read()[1]) is not None:
            yield to_stream(image, "bgr8", modality)
