"""OpenCV's trackers behind the interface of ours, to run beside it. They see RGB alone."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2

from multimodal_tracker.core.box import Box
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError, ModelError
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.core.marking import Mark
from multimodal_tracker.core.track import Status, Track


class Peer:
    """One of OpenCV's trackers. `facts` say what its results depend on."""

    def __init__(self, name: str, create: Callable[[], Any], weights_sha256: str = "") -> None:
        self.name = name
        self.facts = {
            "modality": Modality.RGB,
            "opencv": cv2.__version__,
            "weights_sha256": weights_sha256,
        }
        self._create = create
        self._tracker = create()

    def start(self, frame: Frame, box: Mark) -> Track:
        if frame.rgb is None or not isinstance(box, Box):
            raise InputError(f"{self.name} starts only from a box on an RGB image")
        rows, columns = box.slices(frame.size)
        pixels = Box.from_corners(columns.start, rows.start, columns.stop, rows.stop)
        self._tracker = self._create()
        try:
            self._tracker.init(cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2BGR), pixels)
        except cv2.error as error:
            raise InputError(f"{self.name} cannot start on the box {box}") from error
        return Track(Status.TRACKING, 1.0, box, streams=(Modality.RGB,))

    def update(self, frame: Frame, expected: Box | None = None) -> Track:
        """OpenCV's trackers cannot be told where to look, so `expected` goes unused."""
        if frame.rgb is None:
            return Track(Status.LOST, 0.0)
        try:
            found, pixels = self._tracker.update(cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2BGR))
        except cv2.error:  # Its box has shrunk to nothing or left the image.
            return Track(Status.LOST, 0.0)
        box = Box(*map(float, pixels)).clipped(frame.size)
        if not found or box.is_empty:
            return Track(Status.LOST, 0.0)
        # CSRT has no confidence, which OpenCV 5 reports as -1.
        score = getattr(self._tracker, "getTrackingScore", lambda: -1.0)()
        return Track(Status.TRACKING, score if score >= 0 else 1.0, box, streams=(Modality.RGB,))


def load_nanotrack(folder: Path) -> Peer:
    """NanoTrack, from the folder that holds its two ONNX files."""
    if not hasattr(cv2, "TrackerNano"):
        raise ModelError(f"NanoTrack needs OpenCV 4.7 or later, not {cv2.__version__}")
    files = [*folder.glob("*backbone*.onnx"), *folder.glob("*head*.onnx")]
    if len(files) != 2:
        raise ModelError(f"{folder} must hold one *backbone*.onnx and one *head*.onnx of NanoTrack")
    parameters = cv2.TrackerNano.Params()
    parameters.backbone, parameters.neckhead = map(str, files)
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    try:
        return Peer("NanoTrack", partial(cv2.TrackerNano.create, parameters), digest)
    except cv2.error as error:
        raise ModelError(f"OpenCV cannot read NanoTrack's model files in {folder}") from error


def load_csrt() -> Peer:
    """CSRT, which only OpenCV's builds with the contributed modules have."""
    create = getattr(cv2, "TrackerCSRT_create", None)
    if create is None:
        raise ModelError("this OpenCV has no CSRT: it is in opencv-contrib-python, and in Ubuntu's")
    return Peer("CSRT", create)
