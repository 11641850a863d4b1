"""Loading a model into a runtime."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from typing import Any

import torch

from multimodal_tracker.core.choices import Backend
from multimodal_tracker.core.errors import ModelError
from multimodal_tracker.core.frame import NOMINAL_PERIOD
from multimodal_tracker.core.settings import TrackerSettings
from multimodal_tracker.models.building import NETWORKS, build_network
from multimodal_tracker.models.registry import ACCURATE, AUTO, FAST
from multimodal_tracker.models.spec import Base, ModelSpec
from multimodal_tracker.models.weights import Weights, named_weights, published_weights
from multimodal_tracker.runtime.choosing import (
    ONNX_BACKENDS,
    check_trained,
    choose_backend,
    choose_device,
    choose_spec,
)
from multimodal_tracker.runtime.cuda_graph import CudaGraphRuntime
from multimodal_tracker.runtime.eager import EagerRuntime, Runtime

_TIMED_STEPS = 5


@dataclass(frozen=True)
class Engine:
    """A loaded network, which any number of trackers can share. No setting is left `auto`."""

    spec: ModelSpec
    runtime: Runtime
    weights_sha256: str
    settings: TrackerSettings

    @property
    def streams(self) -> int:
        return streams_per_step(self.spec, self.settings)


def streams_per_step(spec: ModelSpec, settings: TrackerSettings) -> int:
    """A GPU reads a second stream nearly for free. A CPU is asked only when it is needed."""
    if spec.base == Base.SAM2 and settings.backend == Backend.CUDA_GRAPH:
        return len(settings.streams)
    return 1 + spec.pairs_streams


def example_step(spec: ModelSpec, settings: TrackerSettings) -> Any:
    return NETWORKS[spec.base].blank_step(spec, streams_per_step(spec, settings))


def find_model(settings: TrackerSettings) -> tuple[ModelSpec, Weights]:
    """The model and the weights that the settings mean; `fast` if they leave it open."""
    weights = named_weights(settings.weights) if settings.weights else None
    if settings.model == AUTO and not (weights and weights.spec):
        settings = replace(settings, model=FAST.name)
    spec = choose_spec(settings, weights)
    weights = weights or published_weights(spec)
    check_trained(spec, weights, settings.modality)
    return spec, weights


def load_engine(settings: TrackerSettings) -> Engine:
    device = choose_device(settings.device, settings.backend)
    spec, weights = find_model(settings)
    try:
        if settings.model == AUTO and weights.spec is None and device.type == "cuda":
            larger = choose_spec(replace(settings, model=ACCURATE.name), weights)
            if _keeps_up(engine := engine_for(larger, weights, settings)):
                return engine
        return engine_for(spec, weights, settings)
    except torch.cuda.OutOfMemoryError as error:
        raise ModelError(f"{device} is out of memory: free some, or set device to cpu") from error


def engine_for(spec: ModelSpec, weights: Weights, settings: TrackerSettings) -> Engine:
    device = choose_device(settings.device, settings.backend)
    backend = choose_backend(settings.backend, spec, device)
    settings = replace(settings, model=spec.name, device=str(device), backend=backend)
    if settings.threads:
        torch.set_num_threads(settings.threads)
    runtime: Runtime
    if backend in ONNX_BACKENDS:
        from multimodal_tracker.runtime.onnx import OnnxRuntime

        runtime = OnnxRuntime(spec, weights, example_step(spec, settings), settings)
    elif backend == Backend.CUDA_GRAPH:
        network = build_network(spec, weights)
        runtime = CudaGraphRuntime(network, example_step(spec, settings), device)
    else:
        runtime = EagerRuntime(build_network(spec, weights), device)
    return Engine(spec, runtime, weights.sha256, settings)


def _keeps_up(engine: Engine) -> bool:
    """Whether a step takes less than a camera's frame period."""
    step = example_step(engine.spec, engine.settings)

    def seconds() -> float:
        start = time.perf_counter()
        engine.runtime.run(step)
        return time.perf_counter() - start

    return min(seconds() for _ in range(_TIMED_STEPS)) < NOMINAL_PERIOD
