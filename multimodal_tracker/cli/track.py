"""`mmt track`: follow a target through one recording."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from multimodal_tracker.cli.options import Input, Out, Overwrite, Realtime, TrackerFlags
from multimodal_tracker.cli.progress import with_progress
from multimodal_tracker.core.box import Box
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.marking import Mark
from multimodal_tracker.core.numberfile import parse_numbers
from multimodal_tracker.recordings.settings import RecordingSettings

if TYPE_CHECKING:
    from multimodal_tracker.evaluation.run import Step
    from multimodal_tracker.recordings.recording import Recording

logger = logging.getLogger(__name__)


def command(
    path: Input,
    out: Out,
    tracker_settings: TrackerFlags,
    recording_settings: RecordingSettings,
    box: Annotated[
        str | None,
        typer.Option(metavar="X,Y,W,H", help="The target in frame 1. Default: the truth's first."),
    ] = None,
    point: Annotated[
        str | None, typer.Option(metavar="X,Y", help="A pixel of the target, in place of a box.")
    ] = None,
    video: Annotated[bool, typer.Option("--video", help="Also write track.mp4.")] = False,
    realtime: Realtime = False,
    overwrite: Overwrite = False,
) -> None:
    """Track one recording, and write boxes.txt and track.csv."""
    from multimodal_tracker.evaluation import results, run
    from multimodal_tracker.evaluation.provenance import describe_tracker, versions
    from multimodal_tracker.recordings.opening import open_recording

    target = _target(box, point)
    recording = open_recording(path, recording_settings)
    if target is None and recording.truth is None:
        raise InputError(f"{path} has no truth to start from: give --box X,Y,W,H or --point X,Y")
    start = run.find_start(recording, target)
    results.check_unused(out, overwrite=overwrite)

    from multimodal_tracker.tracking.tracker import Tracker  # slow, so after every check

    tracker = Tracker.from_settings(replace(tracker_settings, modality=recording.modality))
    logger.info(tracker.description)
    steps = run.track_recording(tracker, recording, start, realtime=realtime)
    if video:
        steps = filmed(steps, recording, out / results.VIDEO_FILE)
    outcome = results.Results.from_steps(with_progress(steps, len(recording), recording.name))
    if not video:
        (out / results.VIDEO_FILE).unlink(missing_ok=True)  # that of an overwritten run
    about = {
        "input": str(path),
        "start": start._asdict(),
        "realtime": realtime,
        "recording": asdict(recording_settings),
        "tracker": describe_tracker(tracker),
        "versions": versions(),
    }
    results.write_results(out, outcome, about)
    counts = ", ".join(f"{count} {status}" for status, count in Counter(outcome.statuses).items())
    print(f"{recording.name}: {len(outcome)} frames ({counts}); results in {out}")
    if realtime and len(passes := outcome.latencies[outcome.latencies > 0]):
        print(f"The network ran on {len(passes)} frames, at {1 / passes.mean():.1f} Hz.")


def filmed(steps: Iterable[Step], recording: Recording, path: Path) -> Iterator[Step]:
    """Pass the steps on, and draw each into a video."""
    from multimodal_tracker.drawing.colouring import ThermalWindow
    from multimodal_tracker.drawing.debug_image import draw_debug_image
    from multimodal_tracker.drawing.video import VideoWriter

    window = ThermalWindow()
    with VideoWriter(path, recording.fps) as video:
        for step in steps:
            video.write(draw_debug_image(step.frame, step.track, recording.modality, window=window))
            yield step


def _target(box: str | None, point: str | None) -> Mark | None:
    if box is not None and point is not None:
        raise InputError("give --box or --point, not both")
    if point is not None:
        x, y = parse_numbers(point, "--point", "X,Y")
        return x, y
    return None if box is None else Box(*parse_numbers(box, "--box", "X,Y,W,H"))
