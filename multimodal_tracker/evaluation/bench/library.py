"""Times `Tracker.update`, stage by stage, in a new process. Its argument and output are JSON."""

from __future__ import annotations

import json
import sys
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from multimodal_tracker.core.settings import TrackerSettings
from multimodal_tracker.evaluation.peers import load_nanotrack
from multimodal_tracker.evaluation.run import Follower, find_start
from multimodal_tracker.recordings.opening import open_recording
from multimodal_tracker.recordings.settings import RecordingSettings, WantedModality

WARM_UP_FRAMES = 2


class _Stopwatch:
    """Stands in for a runtime, and notes when each pass of the network begins and ends."""

    def __init__(self) -> None:
        self.passes: list[tuple[float, float]] = []

    def wrap(self, runtime: Any) -> _Stopwatch:
        self._runtime, self.device = runtime, runtime.device
        return self

    def run(self, step: Any) -> Any:
        began = time.perf_counter()
        estimate = self._runtime.run(step)
        self.passes.append((began, time.perf_counter()))
        return estimate


def summary(seconds: Any) -> dict[str, float]:
    """In milliseconds."""
    figures = 1000 * np.array([np.mean(seconds), *np.percentile(seconds, (50, 99))])
    return dict(zip(("mean", "p50", "p99"), figures.round(2).tolist(), strict=True))


def _load(settings: TrackerSettings, nanotrack: str, watch: _Stopwatch) -> tuple[Follower, str]:
    if nanotrack:
        return load_nanotrack(Path(nanotrack)), "opencv"
    from multimodal_tracker.runtime.engine import load_engine
    from multimodal_tracker.tracking.tracker import Tracker

    engine = load_engine(settings)
    return Tracker(replace(engine, runtime=watch.wrap(engine.runtime))), engine.settings.backend


def _measure(job: dict[str, Any]) -> dict[str, Any]:
    settings, watch = TrackerSettings().varied(job["settings"]), _Stopwatch()
    tracker, backend = _load(settings, job["nanotrack"], watch)
    wanted = RecordingSettings(modality=WantedModality(settings.modality.value))
    recording = open_recording(Path(job["footage"]), wanted)
    frames = recording.frames()
    tracker.start(next(frames), find_start(recording).target)
    first_box_at = time.time()
    for frame in islice(frames, WARM_UP_FRAMES):
        tracker.update(frame)
    rows = []
    for frame in frames:
        watch.passes.clear()
        began = time.perf_counter()
        tracker.update(frame)
        total = time.perf_counter() - began
        crop = watch.passes[0][0] - began if watch.passes else 0.0
        network = sum(end - start for start, end in watch.passes)
        rows.append((total, crop, network, total - crop - network, len(watch.passes)))
    *stages, passes = np.transpose(rows)
    names = ("total", "crop", "network", "result")[: 1 if job["nanotrack"] else None]
    return {
        "backend": backend,
        "milliseconds": dict(zip(names, map(summary, stages), strict=False)),
        "passes_a_frame": round(passes.mean(), 2),
        "first_box_at": first_box_at,
    }


if __name__ == "__main__":
    print(json.dumps(_measure(json.loads(sys.argv[1]))))
