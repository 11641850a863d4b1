"""python -m tools.prompt_data M3SVD PACKAGES OUT [PART...]: write OUT/train and OUT/validation."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from multimodal_tracker import Frame
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.recordings.folder_writer import write_folder
from multimodal_tracker.recordings.opening import open_recording
from multimodal_tracker.recordings.recording import MODEL_LABELLED
from multimodal_tracker.recordings.scene import RenderedScene, SceneSettings
from multimodal_tracker.recordings.scene.settings import Story
from tools.prompt_data import m3svd
from tools.prompt_data.collage import collage
from tools.prompt_data.material import Material

# For each split: its first seed, and how many clips of how many frames
_COLLAGES = {"train": (0, 2000, 10), "validation": (10**6, 60, 25)}
_SCENES = {"train": (0, 36, 48), "validation": (500, 6, 48)}
_SECONDS = (Modality.THERMAL, Modality.DEPTH, Modality.THERMAL)


def tracks(paths: argparse.Namespace) -> None:
    m3svd.label(paths.m3svd, paths.out)


def turned(paths: argparse.Namespace) -> None:
    """Real tracks are few, so each is also played mirrored and backwards."""
    for folder in sorted((paths.out / "train" / "m3svd").iterdir()):
        track = open_recording(folder)
        for way, side in list(product((1, -1), repeat=2))[1:]:
            frames = [Frame(x.rgb[:, ::side], x.thermal[:, ::side]) for x in track.frames()][::way]
            boxes = track.truth.boxes[::way].copy()
            if side < 0:
                boxes[:, 0] = frames[0].size.width - boxes[:, 0] - boxes[:, 2]
            path = paths.out / "train" / "turned" / f"{track.name}{way:+}{side:+}"
            write_folder(frames, boxes, track.fps, path, MODEL_LABELLED)


def collages(paths: argparse.Namespace) -> None:
    for split, (first, count, length) in _COLLAGES.items():
        material = Material(paths.m3svd, paths.packages, paths.out / "cutouts", split)
        for seed, second in _seeds(first, count):
            frames, boxes = collage(material, np.random.default_rng(seed), length, second)
            write_folder(frames, boxes, 15, paths.out / split / "collages" / f"collage-{seed}")


def rendered(paths: argparse.Namespace) -> None:
    for split, (first, count, length) in _SCENES.items():
        for seed, second in _seeds(first, count):
            story = Story.TOUR if seed % 4 == 3 else Story.CROWD
            scene = RenderedScene(SceneSettings(story, seed, 320, 180, length, 7.5, whole=True))
            # Depth is what tells these workers apart, so here it is the commoner stream.
            frames = (replace(frame, **{second.value: None}) for frame in scene.frames())
            path = paths.out / split / "rendered" / scene.name
            write_folder(frames, scene.truth.boxes, scene.fps, path)


def _seeds(first: int, count: int) -> Iterator[tuple[int, Modality]]:
    return ((seed, _SECONDS[seed % len(_SECONDS)]) for seed in range(first, first + count))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tracks, turned, collages, rendered)}
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("m3svd", "packages", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments)
