"""Frames and their truth as a sequence folder."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.boxfile import write_boxes
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.cloud import valid_depth
from multimodal_tracker.core.files import written_atomically
from multimodal_tracker.core.frame import Frame


def write_folder(
    frames: Iterable[Frame], boxes: Array, fps: float, path: Path, heading: str = ""
) -> None:
    """Colour goes into JPEG, thermal into PNG, and depth into PNG as millimetres."""
    with written_atomically(path) as folder:
        folder.mkdir()
        for number, frame in enumerate(frames, 1):
            for stream, image in frame.images.items():
                suffix = ".jpg" if stream == Modality.RGB else ".png"
                (folder / stream).mkdir(exist_ok=True)
                _, encoded = cv2.imencode(suffix, _stored(stream, image))
                encoded.tofile(folder / stream / f"{number:06}{suffix}")
            if number == 1 and frame.intrinsics:
                np.savetxt(folder / "cam_K.txt", frame.intrinsics.matrix, "%.6f")
        write_boxes(folder / "groundtruth.txt", boxes, heading)
        (folder / "sequence").write_text(f"fps={fps}\n")


def _stored(stream: Modality, image: Array) -> Array:
    if stream == Modality.DEPTH:
        return np.where(valid_depth(image) & (image < 65), 1000 * image + 0.5, 0).astype(np.uint16)
    return image[..., ::-1] if image.ndim == 3 else image
