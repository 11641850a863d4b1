"""A run's results: `boxes.txt`, `track.csv`, and `run.json` with the format's version."""

from __future__ import annotations

import csv
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from multimodal_tracker import __version__
from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.boxfile import NO_BOX, write_boxes
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.files import written_atomically
from multimodal_tracker.core.track import Status, Track
from multimodal_tracker.evaluation.run import Step

FORMAT_VERSION = 1
BOXES_FILE, TRACK_FILE, RUN_FILE, VIDEO_FILE = "boxes.txt", "track.csv", "run.json", "track.mp4"
_COLUMNS = ["stamp", "status", "score", "x", "y", "w", "h", "px", "py", "pz", "latency"]
_DECIMALS = [6, 6, 3, 3, 3, 3, 4, 4, 4, 6]


@dataclass(frozen=True, eq=False)
class Results:
    """What a tracker said of each of N frames; NaN where it said nothing.

    Attributes:
        stamps: (N,) in seconds.
        statuses: N of them.
        scores: (N,), from 0 to 1.
        boxes: (N, 4) as x, y, w, h.
        positions: (N, 3) in metres in the optical frame.
        latencies: (N,), the seconds of the update that began at about that frame, if one did.
    """

    stamps: Array
    statuses: list[Status]
    scores: Array
    boxes: Array
    positions: Array
    latencies: Array

    @classmethod
    def from_steps(cls, steps: Iterable[Step]) -> Results:
        """Collect a run, keeping neither its images nor its masks."""
        return cls.from_tracks((step.frame.stamp, step.track, step.latency) for step in steps)

    @classmethod
    def from_tracks(cls, tracks: Iterable[tuple[float | None, Track, float | None]]) -> Results:
        """Collect each frame's stamp, track and latency."""
        statuses, rows = [], []
        for stamp, track, latency in tracks:
            statuses.append(track.status)
            position = track.position or (math.nan,) * 3
            rows.append((stamp, track.score, *(track.box or NO_BOX), *position, latency))
        return cls._from_rows(statuses, rows)

    @classmethod
    def _from_rows(cls, statuses: list[Status], rows: list[Any]) -> Results:
        table = np.array(rows, float).reshape(len(rows), len(_DECIMALS))
        return cls(table[:, 0], statuses, table[:, 1], table[:, 2:6], table[:, 6:9], table[:, 9])

    def __len__(self) -> int:
        return len(self.statuses)


def check_unused(folder: Path, *, overwrite: bool = False) -> None:
    """Before a run: make sure that its results can be written, and will replace none unasked."""
    for name in (BOXES_FILE, TRACK_FILE, RUN_FILE, VIDEO_FILE):
        if not overwrite and (folder / name).exists():
            raise InputError(f"{folder / name} exists: choose another --out, or pass --overwrite")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but the results need a folder")
    folder.mkdir(parents=True, exist_ok=True)


def write_results(folder: Path, results: Results, about: Mapping[str, Any] | None = None) -> None:
    """Write each file atomically, and `run.json`, which also records `about`, last."""
    write_boxes(folder / BOXES_FILE, results.boxes)
    table = np.column_stack(
        [results.stamps, results.scores, results.boxes, results.positions, results.latencies]
    )
    with written_atomically(folder / TRACK_FILE) as scratch, scratch.open("w") as file:
        print(*_COLUMNS, sep=",", file=file)
        for status, row in zip(results.statuses, table, strict=True):
            stamp, *rest = map(round, row, _DECIMALS)
            print(stamp, status, *rest, sep=",", file=file)
    run = {"format_version": FORMAT_VERSION, "multimodal_tracker": __version__, **(about or {})}
    with written_atomically(folder / RUN_FILE) as scratch:
        scratch.write_text(json.dumps(run, indent=2) + "\n")


def read_results(folder: Path) -> Results:
    """Read what `write_results` wrote."""
    try:
        if (version := read_run(folder)["format_version"]) != FORMAT_VERSION:
            raise ValueError(f"its format is {version}, not {FORMAT_VERSION}")
        with (folder / TRACK_FILE).open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        numbers = [[row[name] for name in _COLUMNS if name != "status"] for row in rows]
        return Results._from_rows([Status(row["status"]) for row in rows], numbers)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{folder} does not hold results as mmt writes them: {error}") from None


def read_run(folder: Path) -> dict[str, Any]:
    """The content of `run.json`."""
    return json.loads((folder / RUN_FILE).read_bytes())
