"""The frames that are timed, as sequence folders of each size."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from multimodal_tracker.core.box import Box, Size
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.frame import NOMINAL_PERIOD, Frame
from multimodal_tracker.core.warping import interpolation_for
from multimodal_tracker.evaluation.run import find_start
from multimodal_tracker.recordings.folder_writer import write_folder
from multimodal_tracker.recordings.pattern import Pattern
from multimodal_tracker.recordings.recording import Recording


def write_footage(
    source: Recording | None, modality: Modality, size: Size, length: int, path: Path
) -> None:
    """The start of a labelled recording, stretched to the size; without one, a circling ball."""
    if source is None:
        frames, box, fps = *_circling(modality, size, length), 1 / NOMINAL_PERIOD
    else:
        start = find_start(source)
        assert isinstance(start.target, Box)
        box = start.target.rescaled(source.frame(start.frame).size, size)
        length, fps = min(length, len(source) - start.frame), source.fps
        wanted = islice(source.frames(), start.frame, start.frame + length)
        frames = (_stretched(frame, size) for frame in wanted)
    write_folder(frames, np.array([box] * length), fps, path)


def _circling(modality: Modality, size: Size, length: int) -> tuple[Iterator[Frame], Box]:
    streams = tuple({Modality.RGB, modality})
    pattern = Pattern(size, streams)

    def frame(index: int) -> Frame:
        images: dict[str, Any] = {x: pattern.pixels(x, index * NOMINAL_PERIOD) for x in streams}
        if Modality.DEPTH in images:
            images[Modality.DEPTH] = images[Modality.DEPTH] / 1000
        return Frame(**images, intrinsics=pattern.camera)

    return map(frame, range(length)), pattern.box(0)


def _stretched(frame: Frame, size: Size) -> Frame:
    images: dict[str, Any] = {
        stream: cv2.resize(image, size, interpolation=interpolation_for(stream))
        for stream, image in frame.images.items()
    }
    camera = frame.intrinsics and frame.intrinsics.scaled(*np.divide(size, frame.size))
    return replace(frame, **images, intrinsics=camera)
