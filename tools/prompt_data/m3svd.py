"""Model-labelled tracks in M3SVD, and their targets as cut-outs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from multimodal_tracker import Box, Frame, Tracker
from multimodal_tracker.core.arrays import Mask
from multimodal_tracker.core.track import Track
from multimodal_tracker.evaluation.labelling import spread_labels
from multimodal_tracker.recordings.folder_writer import write_folder
from multimodal_tracker.recordings.opening import open_recording
from multimodal_tracker.recordings.recording import DEFAULT_FPS, MODEL_LABELLED, Recording
from tools.prompt_data.cutouts import cut_out, save_poses

HELD_OUT = ("0113_1714", "0117_1620", "0115_1847", "0114_1609")
_LEAST_FRAMES = 5


class Key(NamedTuple):
    """A first box, which a vision-language model drew, and the frames to follow it through."""

    scene: str
    box: Box
    frames: range = range(10)
    in_smoke: bool = False


KEYS = [
    Key("0111_1716", Box(130, 189, 118, 291), range(0, 150, 4)),
    Key("0111_1716", Box(343, 27, 43, 124), range(0, 150, 6)),
    Key("0111_1716", Box(290, 45, 46, 103), range(0, 150, 6)),
    Key("0111_1716", Box(233, 74, 28, 73), range(0, 100, 5)),
    Key("0117_1605", Box(373, 138, 55, 168), range(380, 330, -5)),
    Key("0117_1605", Box(421, 122, 90, 206), range(380, 320, -4)),
    Key("0117_1605", Box(509, 103, 118, 289), range(380, 407, 2)),
    Key("0117_1605", Box(260, 129, 73, 200), range(200, 300, 4), in_smoke=True),
    Key("0117_1605", Box(86, 152, 84, 178), range(200, 300, 4), in_smoke=True),
    Key("1230_1202", Box(305, 253, 55, 55), range(60, 200, 14)),
    Key("0111_1753", Box(503, 226, 86, 230)),
    Key("0111_1753", Box(231, 249, 256, 103)),
    Key("0111_1753", Box(34, 236, 74, 65)),
    Key("0111_1803", Box(204, 266, 80, 198)),
    Key("0115_1834", Box(325, 212, 100, 268)),
    Key("0115_1834", Box(79, 218, 65, 192)),
    Key("0115_1834", Box(212, 230, 82, 213)),
    Key("0113_1714", Box(70, 201, 22, 78), range(300, 560, 10)),
    Key("0113_1714", Box(165, 206, 24, 66), range(300, 560, 10)),
    Key("0113_1714", Box(197, 205, 28, 64), range(300, 100, -8)),
    Key("0117_1620", Box(152, 168, 84, 198), range(300, 400, 4), in_smoke=True),
    Key("0117_1620", Box(276, 162, 150, 244), range(300, 200, -4), in_smoke=True),
    Key("0115_1847", Box(134, 261, 42, 108)),
    Key("0115_1847", Box(360, 236, 50, 130)),
    Key("0115_1847", Box(402, 236, 48, 140)),
]


def scenes(root: Path) -> dict[str, Recording]:
    paths = [*(root / "visible").iterdir(), *(root / "clips").iterdir()]
    return {path.stem: open_recording(path) for path in sorted(paths)}


def split_of(scene: str) -> str:
    return "validation" if scene in HELD_OUT else "train"


class _KeepingMasks:
    """A tracker that keeps the first mask that it gives for each frame."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self.masks: dict[float | None, Mask | None] = {}

    def start(self, frame: Frame, target: Sequence[float]) -> Track:
        return self._kept(frame, self._tracker.start(frame, target))

    def update(self, frame: Frame, expected: Box | None = None) -> Track:
        return self._kept(frame, self._tracker.update(frame, expected))

    def _kept(self, frame: Frame, track: Track) -> Track:
        self.masks.setdefault(frame.stamp, track.mask)
        return track


def label(root: Path, out: Path) -> None:
    """Write each track up to the frame on which forward and backward first disagree."""
    teacher = Tracker.load("accurate", modality="thermal", variant="head=false")
    recordings = scenes(root)
    for number, key in enumerate(KEYS):
        every = list(islice(recordings[key.scene].frames(), max(key.frames) + 1))
        fps = DEFAULT_FPS / abs(key.frames.step)
        frames = [replace(every[at], stamp=(n + 1) / fps) for n, at in enumerate(key.frames)]
        tracker = _KeepingMasks(teacher)
        # One stream alone, so that every mask is of that stream
        hidden = "rgb" if key.in_smoke else "thermal"
        shown = (replace(frame, **{hidden: None}) for frame in frames)
        boxes = []
        for each in spread_labels(tracker, shown, {0: key.box}, out):
            if each.box is None or each.disputed:
                break
            boxes.append(each.box)
        print(f"{key.scene}, track {number}: {len(boxes)} of {len(frames)} frames", flush=True)
        if len(boxes) < _LEAST_FRAMES:
            continue
        frames, name = frames[: len(boxes)], f"{key.scene}-{number}"
        split = out / split_of(key.scene)
        write_folder(frames, np.array(boxes), fps, split / "m3svd" / name, MODEL_LABELLED)
        poses = [cut_out(frame, tracker.masks[frame.stamp], key.in_smoke) for frame in frames]
        save_poses(poses, out / "cutouts" / split.name / f"{name}.npz")
