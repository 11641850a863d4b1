"""`mmt bench`: how fast each model runs on this machine."""

from __future__ import annotations

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from multimodal_tracker.cli.progress import with_progress
from multimodal_tracker.evaluation.bench.settings import BenchSettings

_HEADINGS = (
    *("model", "modality", "backend", "interface", "size", "mean ms", "p50/p99"),
    *("crop", "network", "result", "x eager", "x reference", "boxes/passes a s", "MB", "start s"),
)


def command(
    settings: BenchSettings,
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[INPUT]...", help="Labelled recordings. None: a circling ball."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Time models stage by stage, with their memory and start-up, beside eager PyTorch."""
    from rich.console import Console
    from rich.table import Table

    from multimodal_tracker.evaluation.bench.plan import Bench, fastest, with_ratios
    from multimodal_tracker.recordings.opening import open_recording

    with TemporaryDirectory(prefix="mmt-bench-") as scratch:
        bench = Bench(settings, [open_recording(path) for path in inputs or []], Path(scratch))
        rows = list(with_progress(bench.run(), len(bench.cases), "timing"))
    rows = with_ratios(fastest(rows, settings.rounds), settings.reference)
    if as_json:
        print(
            json.dumps(
                {"format_version": 1, "settings": settings.as_texts(), "cases": rows}, indent=2
            )
        )
        return
    table = Table(*_HEADINGS, box=None)
    for row in rows:
        table.add_row(*("" if cell is None else str(cell) for cell in _cells(row)))
    Console(width=200).print(table)


def _cells(row: dict[str, Any]) -> list[Any]:
    stages = row["milliseconds"]
    return [
        *(row[name] for name in _HEADINGS[:5]),
        stages["total"].get("mean"),
        *(
            "{p50:.1f}/{p99:.1f}".format(**stages[name]) if name in stages else None
            for name in ("total", "crop", "network", "result")
        ),
        row["times_eager"],
        row["times_reference"],
        "{boxes_a_second:.1f}/{passes_a_second:.1f}".format(**row)
        if "boxes_a_second" in row
        else None,
        row["megabytes"],
        row["start_up_seconds"],
    ]
