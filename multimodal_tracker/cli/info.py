"""`mmt info`: the models, their sizes and their weights."""

from __future__ import annotations

import json
from typing import Annotated, Any

import typer

from multimodal_tracker.core.settings import assignments
from multimodal_tracker.models.registry import AUTO, MODELS, SOURCES, model_named
from multimodal_tracker.models.spec import ModelSpec


def command(
    model: Annotated[str, typer.Argument(help="A model's name; auto lists them all.")] = AUTO,
    variant: Annotated[str, typer.Option(help="Changes, such as in_resnet=true.")] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the models, with their sizes and the source of their weights."""
    specs = MODELS.values() if model == AUTO else [model_named(model)]
    rows = [_facts(spec.varied(assignments(variant))) for spec in specs]
    if as_json:
        print(json.dumps(rows if model == AUTO else rows[0], indent=2))
        return
    for row in rows:
        print(
            "{name}: {search_size} px crop, {all:.1f} M parameters ({trained:.1f} M trainable), "
            "{gmacs:.1f} GMACs; {weights} ({licence})".format(
                all=row["parameters"] / 1e6, trained=row["trainable"] / 1e6, **row
            )
        )


def _facts(spec: ModelSpec) -> dict[str, Any]:
    from multimodal_tracker.runtime.cost import cost_of

    return {
        "name": spec.name,
        "search_size": spec.search_size,
        "templates": spec.templates,
        **cost_of(spec)._asdict(),
        "weights": SOURCES[spec.base].address,
        "licence": SOURCES[spec.base].licence,
    }
