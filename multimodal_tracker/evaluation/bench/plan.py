"""From the settings to the cases, and from their figures to ratios."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from multimodal_tracker.core.box import Size
from multimodal_tracker.core.choices import Backend, Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.settings import TrackerSettings
from multimodal_tracker.evaluation.bench import interfaces
from multimodal_tracker.evaluation.bench.footage import write_footage
from multimodal_tracker.evaluation.bench.interfaces import Case
from multimodal_tracker.evaluation.bench.library import WARM_UP_FRAMES
from multimodal_tracker.evaluation.bench.settings import BenchSettings, listed
from multimodal_tracker.models.registry import MODELS, SOURCES, model_named
from multimodal_tracker.models.spec import Base, Prompts
from multimodal_tracker.recordings.recording import Recording

Row = dict[str, Any]

_INTERFACES: dict[str, Callable[[Case], Row]] = {
    "library": interfaces.time_library,
    "command": interfaces.time_command,
    "node": interfaces.time_node,
}
_USUAL = {Prompts.NONE: "rgb", Prompts.PROMPTTRACK: "thermal", Prompts.THREE_DPT: "depth"}


class Bench:
    """Every case of one run. Footage and seeded weights are made in `scratch` when first needed."""

    def __init__(self, settings: BenchSettings, sources: list[Recording], scratch: Path) -> None:
        self._settings, self._sources, self._scratch = settings, sources, scratch
        self._footage, self._weights = cache(self._write_footage), cache(self._write_weights)
        self._prepare = cache(interfaces.prepare)
        for name in listed(settings.interfaces):
            if name not in _INTERFACES:
                raise InputError(f"an interface is one of {', '.join(_INTERFACES)}, not {name!r}")
        common = TrackerSettings(device=settings.device, threads=settings.threads)
        models = list(MODELS) if settings.models == "all" else listed(settings.models)
        self.cases = [
            (
                interface,
                common.varied({"model": model, "modality": stream, "backend": backend}),
                size,
            )
            for model in models
            for stream, backend, interface, size in product(
                self._modalities(model),
                listed(settings.backends),
                listed(settings.interfaces),
                settings.image_sizes,
            )
        ]
        peers = [] if settings.reference == "none" else [model_named(settings.reference).name]
        for peer, size in product(
            peers + ["NanoTrack"] * bool(settings.nanotrack), settings.image_sizes
        ):
            case = ("library", replace(common, model=peer, backend=Backend.EAGER), size)
            self.cases += [case] * (case not in self.cases)
        self.cases *= settings.rounds

    def run(self) -> Iterator[Row]:
        for interface, settings, size in self.cases:
            case = Case(settings, size, self._footage(settings.modality, size))
            if settings.model in MODELS:
                case = case._replace(
                    settings=replace(settings, weights=self._weights(settings.model))
                )
                if settings.backend not in (Backend.EAGER, Backend.CUDA_GRAPH):
                    self._prepare(case.settings)
            else:
                case = case._replace(nanotrack=self._settings.nanotrack)
            names = {"model": settings.model, "modality": settings.modality, "interface": interface}
            yield names | {"size": f"{size.width}x{size.height}"} | _INTERFACES[interface](case)

    def _modalities(self, model: str) -> list[str]:
        spec = model_named(model)
        if self._settings.modalities:
            return listed(self._settings.modalities)
        return ["rgb", "thermal", "depth"] if spec.base == Base.SAM2 else [_USUAL[spec.prompts]]

    def _write_footage(self, modality: Modality, size: Size) -> Path:
        fitting = (each for each in self._sources if modality in (each.modality, Modality.RGB))
        path = self._scratch / f"{modality}-{size.width}x{size.height}"
        length = 1 + WARM_UP_FRAMES + self._settings.frames
        write_footage(next(fitting, None), modality, size, length, path)
        return path

    def _write_weights(self, model: str) -> str:
        spec = MODELS[model]
        if SOURCES[spec.base].download:
            return self._settings.weights
        from multimodal_tracker.models.building import build_network
        from multimodal_tracker.models.weights import save_weights

        path = self._scratch / f"{model}.safetensors"
        save_weights(build_network(spec, silent=False), path)
        return str(path)


def fastest(rows: list[Row], rounds: int) -> list[Row]:
    """Each case's best round: whatever else the machine does can only slow it down."""

    def typical(row: Row) -> float:
        total = row["milliseconds"]["total"]
        return total.get("mean", total["p50"])

    cases = len(rows) // rounds
    return [min(rows[index::cases], key=typical) for index in range(cases)]


def with_ratios(rows: list[Row], reference: str) -> list[Row]:
    """Add how many times faster each case is than its own eager run, and than the reference's."""

    def ratio(row: Row, **other: str) -> float | None:
        wanted = {"size": row["size"], "interface": "library", "backend": Backend.EAGER, **other}
        slower = next((each for each in rows if wanted.items() <= each.items()), None)
        if slower is None or row["interface"] == "node":
            return None
        slow, own = (each["milliseconds"]["total"]["mean"] for each in (slower, row))
        return round(slow / own, 2)

    return [
        row
        | {
            "times_eager": ratio(row, model=row["model"], modality=row["modality"]),
            "times_reference": ratio(row, model=reference),
        }
        for row in rows
    ]
