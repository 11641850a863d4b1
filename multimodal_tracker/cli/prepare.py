"""`mmt prepare`: download and compile a model, for use without a network."""

from __future__ import annotations

from typing import Annotated

from multimodal_tracker.cli.options import Without
from multimodal_tracker.core.settings import TrackerSettings


def command(
    settings: Annotated[TrackerSettings, Without("sampling", "attention", "max_coast")],
) -> None:
    """Download a model's weights and compile it, so that it starts quickly and offline."""
    from multimodal_tracker.runtime.engine import find_model, load_engine

    ready = load_engine(settings).settings
    _, weights = find_model(settings)
    print(f"{ready.model} is ready on {ready.device} with the {ready.backend} backend.")
    print(f"Weights: {weights.path}")
