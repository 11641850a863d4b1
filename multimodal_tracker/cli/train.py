"""`mmt train`: train a model from a recipe."""

from __future__ import annotations

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from multimodal_tracker.cli.options import Without
from multimodal_tracker.cli.progress import with_progress
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.recordings.settings import RecordingSettings
from multimodal_tracker.training.options import MachineSettings
from multimodal_tracker.training.recipe import BUILT_IN, read_recipe

logger = logging.getLogger(__name__)

_Folders = Annotated[list[Path], typer.Option(metavar="DIR", help="Labelled recordings.")]


def command(
    name: Annotated[
        str, typer.Argument(metavar="RECIPE", help=f"A YAML file, or {', '.join(BUILT_IN)}.")
    ],
    data: _Folders,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The run's folder.")],
    machine: MachineSettings,
    recording: Annotated[RecordingSettings, Without("truth", "second_video")],
    validation: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Others, to choose the best epoch on.")
    ] = None,
    weights: Annotated[str, typer.Option(help="Start from these. Empty: the hub's SAM 2.1.")] = "",
    changes: Annotated[
        list[str] | None, typer.Option("--set", help="Changes to the recipe: epochs=2,batch=8.")
    ] = None,
    variant: Annotated[str, typer.Option(help="Changes to the model: temporal_tokens=0.")] = "",
) -> None:
    """Train a model on labelled recordings. Run it again to resume; it runs under torchrun too."""
    named = [f"modality={recording.modality}"] if recording.wanted else []
    recipe, spec = read_recipe(name, ",".join([*(changes or []), *named]), variant)
    if recipe.from_scratch and weights:
        raise InputError(
            "the recipe starts from scratch: drop --weights, or set from_scratch=false"
        )

    from multimodal_tracker.evaluation import ranks
    from multimodal_tracker.models.weights import named_weights, published_weights
    from multimodal_tracker.runtime.choosing import choose_device
    from multimodal_tracker.training.clips import labelled_recordings
    from multimodal_tracker.training.loop import Training

    start = None
    if not recipe.from_scratch:
        start = named_weights(weights) if weights else published_weights(spec)
    sets = (
        labelled_recordings(data, recipe.modality, recording),
        labelled_recordings(validation or [], recipe.modality, recording),
    )
    device = choose_device(ranks.own_device(machine.device))
    with ranks.joined(device):
        training = Training(recipe, spec, start, sets, out, replace(machine, device=str(device)))
        steps, count = training.run(), len(training.remaining)
        if ranks.is_first_rank():
            logger.info("training %s on %s: %d of %d steps", spec.name, device, count, recipe.steps)
            steps = with_progress(steps, count, "training")
        for _ in steps:
            pass
    if ranks.is_first_rank():
        print(f"weights: {training.weights_path}")
