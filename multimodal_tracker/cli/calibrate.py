"""`mmt calibrate`: find where a thermal camera's pixels lie in the RGB image."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from multimodal_tracker.cli.options import Input, Overwrite, Without
from multimodal_tracker.core.box import size_of
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.files import written_atomically
from multimodal_tracker.recordings.settings import RecordingSettings, WantedModality

if TYPE_CHECKING:
    from multimodal_tracker.core.arrays import Array

_UNUSED = "modality truth fps fixed_frame calibration depth_scale depth_registered"
_SAMPLES = 10
_SEARCHED_FRAMES = 12  # for each sample: thermal may come with few of the frames


def command(
    path: Input,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The YAML file. Its overlay goes beside it.")
    ],
    settings: Annotated[RecordingSettings, Without(*_UNUSED.split())],
    points: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Fit these pairs: thermal_x,thermal_y,rgb_x,rgb_y."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Align a thermal camera to RGB, from the edges in a recording or from point pairs."""
    import cv2

    from multimodal_tracker.sensors.calibration import estimation, files
    from multimodal_tracker.sensors.calibration.edges import image_pair
    from multimodal_tracker.sensors.calibration.overlay import draw_overlay

    if out.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"--out names a YAML file, such as {out / 'thermal.yaml'}")
    picture = out.with_suffix(".png")
    for taken in (out, picture):
        if taken.exists() and not overwrite:
            raise InputError(f"{taken} exists: choose another --out, or pass --overwrite")
    samples = _samples(path, replace(settings, modality=WantedModality.THERMAL))
    thermal, rgb = samples[0]
    if points:
        pixels = files.read_point_pairs(points)
        fit = estimation.fit_to_points(*pixels, size_of(thermal), size_of(rgb))
    else:
        fit = estimation.fit_to_images([image_pair(*each) for each in samples])
    summary = f"{len(fit.matches.rgb)} matches agree; expected error {fit.error:.1f} px"
    with written_atomically(picture) as scratch:
        cv2.imencode(".png", draw_overlay(rgb, thermal, fit)[..., ::-1])[1].tofile(scratch)
        files.write_calibration(out, fit.calibration, f"Thermal to RGB pixels. {summary}.")
    print(f"{summary}. Check {picture}, then pass --calibration {out}")


def _samples(path: Path, settings: RecordingSettings) -> list[tuple[Array, Array]]:
    """Unaligned thermal and RGB images from all along a recording, of the first pair's sizes."""
    from multimodal_tracker.recordings.opening import open_recording

    recording = open_recording(path, settings)
    samples = []
    count, stride = len(recording), -(-len(recording) // _SAMPLES)
    for start in range(0, count, stride):
        for shot in recording.shots(range(start, count)[: min(stride, _SEARCHED_FRAMES)]):
            if len(shot.images) == 2:
                samples.append((shot.images[Modality.THERMAL], shot.images[Modality.RGB]))
                break
    if not samples:
        raise InputError(f"{path} has no frame with both rgb and thermal")
    return [each for each in samples if [*map(size_of, each)] == [*map(size_of, samples[0])]]
