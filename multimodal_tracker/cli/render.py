"""`mmt render`: scenes with exact truth, to train and to score on."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

import typer

from multimodal_tracker.cli.options import Out, Without
from multimodal_tracker.cli.progress import with_progress
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.recordings.scene import SceneSettings


def command(
    out: Out,
    settings: Annotated[SceneSettings, Without("modality")],
    scenes: Annotated[int, typer.Option(min=1, max=10**5, help="How many, from the seed on.")] = 1,
) -> None:
    """Render scenes as sequence folders, each with RGB, thermal, depth and true boxes."""
    from multimodal_tracker.recordings.folder_writer import write_folder
    from multimodal_tracker.recordings.scene import RenderedScene

    seeds = range(settings.seed, settings.seed + scenes)
    wanted = [RenderedScene(replace(settings, seed=seed)) for seed in seeds]
    for scene in wanted:
        if (out / scene.name).exists():
            raise InputError(f"{out / scene.name} exists: choose another --out or --seed")
    for scene in with_progress(wanted, scenes, "rendering"):
        write_folder(scene.frames(), scene.truth.boxes, scene.fps, out / scene.name)
    print(f"{scenes} scenes in {out}")
