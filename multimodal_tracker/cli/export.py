"""`mmt export`: a model's step as an ONNX file."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from multimodal_tracker.cli.options import Overwrite, Without
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.settings import TrackerSettings

_RUNNING = Without("modality", "device", "backend", "threads", "sampling", "attention", "max_coast")


def command(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The ONNX file to write.")],
    settings: Annotated[TrackerSettings, _RUNNING],
    int8: Annotated[bool, typer.Option("--int8", help="8-bit weights, for CPUs.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Write one step of a model as ONNX, and list its inputs and outputs."""
    if out.is_dir() or (out.exists() and not overwrite):
        raise InputError(f"{out} exists: name a new file, or pass --overwrite")
    from multimodal_tracker.models.building import build_network
    from multimodal_tracker.runtime.engine import example_step, find_model
    from multimodal_tracker.runtime.export import export

    spec, weights = find_model(settings)
    ports = export(build_network(spec, weights), example_step(spec, settings), out, int8=int8)
    for name, tensor in ports.items():
        print(f"{name}: {str(tensor.dtype).removeprefix('torch.')} {list(tensor.shape)}")
    print(f"Wrote {spec.name} to {out}.")
