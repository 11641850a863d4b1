"""One case through the library, the command or the node."""

from __future__ import annotations

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, NamedTuple

from multimodal_tracker.core.box import Size
from multimodal_tracker.core.errors import TrackerError
from multimodal_tracker.core.settings import TrackerSettings
from multimodal_tracker.evaluation.bench.library import WARM_UP_FRAMES, summary
from multimodal_tracker.evaluation.bench.memory import megabytes
from multimodal_tracker.evaluation.results import read_results, read_run

_POLL_SECONDS = 0.05


class Case(NamedTuple):
    settings: TrackerSettings
    size: Size
    footage: Path
    nanotrack: str = ""  # Its folder, if it is to be timed in place of our model


class _Finished(NamedTuple):
    output: str
    began: float
    seconds: float
    megabytes: int


def time_library(case: Case) -> dict[str, Any]:
    job = {
        "settings": case.settings.as_texts(),
        "footage": str(case.footage),
        "nanotrack": case.nanotrack,
    }
    process = _run("evaluation.bench.library", json.dumps(job))
    figures = json.loads(process.output)
    start_up = figures.pop("first_box_at") - process.began
    return figures | {"start_up_seconds": round(start_up, 2), "megabytes": process.megabytes}


def time_command(case: Case) -> dict[str, Any]:
    """Start-up here is all that is not tracking: loading, the first frame and writing results."""
    with TemporaryDirectory() as out:
        flags = _flags(case.settings, "attention")
        process = _run("cli.main", "track", str(case.footage), f"--out={out}", *flags)
        latencies = read_results(Path(out)).latencies[1:]
        backend = read_run(Path(out))["tracker"]["backend"]
    return {
        "backend": backend,
        "milliseconds": {"total": summary(latencies[WARM_UP_FRAMES:])},
        "start_up_seconds": round(process.seconds - latencies.sum(), 2),
        "megabytes": process.megabytes,
    }


def time_node(case: Case) -> dict[str, Any]:
    """A camera at 30 Hz shows the circling ball. Latency is from receipt to publication."""
    size = (f"--{name}={value}" for name, value in case.size._asdict().items())
    figures = json.loads(_run("ros.benchmark", *size, *_flags(case.settings, "attention")).output)
    return {
        "backend": figures["settings"]["backend"],
        "milliseconds": {"total": {f"p{x}": figures[f"latency_p{x}_ms"] for x in (50, 95, 99)}},
        "boxes_a_second": figures["boxes_per_second"],
        "passes_a_second": figures["network_per_second"],
        "start_up_seconds": figures["seconds_to_first_box"],
        "megabytes": round(figures["peak_rss_mb"]),
    }


def prepare(settings: TrackerSettings) -> None:
    """Download and export, so that what is timed is a warm start."""
    _run("cli.main", "prepare", *_flags(settings, "sampling", "attention", "max_coast"))


def _flags(settings: TrackerSettings, *but: str) -> list[str]:
    texts = settings.as_texts().items()
    return [f"--{name.replace('_', '-')}={text}" for name, text in texts if name not in but]


def _run(module: str, *arguments: str) -> _Finished:
    command = [sys.executable, "-m", f"multimodal_tracker.{module}", *arguments]
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        began = time.time()
        process = subprocess.Popen(command, stdout=output, stderr=errors)
        # Polled, since the peak that the kernel reports at exit starts from this process's own.
        peak = 0.0
        while process.poll() is None:
            peak = max(peak, megabytes(process.pid, "VmHWM"))
            time.sleep(_POLL_SECONDS)
        seconds = time.time() - began
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            last_line = errors.read().strip().rpartition("\n")[2]
            raise TrackerError(last_line.removeprefix("mmt: error: ") or f"{module} was killed")
        return _Finished(output.read(), began, seconds, round(peak))
