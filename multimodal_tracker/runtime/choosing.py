"""What each `auto` in the settings comes to on this machine."""

from __future__ import annotations

import logging
import re
from importlib.util import find_spec

import torch

from multimodal_tracker.core.choices import Backend, Modality
from multimodal_tracker.core.errors import InputError, ModelError
from multimodal_tracker.core.settings import TrackerSettings, assignments
from multimodal_tracker.models.registry import AUTO, model_named
from multimodal_tracker.models.spec import Base, ModelSpec
from multimodal_tracker.models.weights import Weights

ONNX_BACKENDS = {
    Backend.ONNX: "cpu",
    Backend.ONNX_INT8: "cpu",
    Backend.ONNX_CUDA: "cuda",
    Backend.TENSORRT: "cuda",
}
_DEVICE_TYPES = {**ONNX_BACKENDS, Backend.CUDA_GRAPH: "cuda"}
_ONNX_PACKAGES = ("onnxruntime", "onnx", "onnxscript")

logger = logging.getLogger(__name__)


def choose_device(name: str, backend: Backend = Backend.AUTO) -> torch.device:
    needed = _DEVICE_TYPES.get(backend)
    if name == AUTO:
        name = needed or ("cuda" if torch.cuda.is_available() else "cpu")
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]?))?", name):
        raise InputError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
    device = torch.device(name)
    if needed not in (None, device.type):
        raise ModelError(f"the {backend} backend runs on {needed}, but the device is {name}")
    if device.type == "cuda" and (device.index or 0) >= (count := torch.cuda.device_count()):
        raise ModelError(f"there is no {name}: torch {torch.__version__} sees {count} CUDA devices")
    return device


def choose_backend(backend: Backend, spec: ModelSpec, device: torch.device) -> Backend:
    if backend == Backend.AUTO and device.type == "cuda":
        return Backend.CUDA_GRAPH
    missing = " ".join(name for name in _ONNX_PACKAGES if find_spec(name) is None)
    if missing and backend in ONNX_BACKENDS:
        raise ModelError(f"the {backend} backend needs `pip install {missing}`")
    if backend != Backend.AUTO:
        return backend
    if missing:
        logger.warning("Running in eager PyTorch; `pip install %s` makes it faster.", missing)
        return Backend.EAGER
    # Only on SAM 2.1 has int8 been shown to keep the accuracy.
    return Backend.ONNX_INT8 if spec.base == Base.SAM2 else Backend.ONNX


def choose_spec(settings: TrackerSettings, weights: Weights | None) -> ModelSpec:
    """The model that the weights describe, or else the named one, with the user's changes."""
    if weights is None or weights.spec is None:
        spec = model_named(settings.model)
    elif settings.model in (AUTO, weights.spec.name):
        spec = weights.spec
    else:
        raise ModelError(
            f"{weights.path} holds {weights.spec.name}, not {settings.model}: leave model at auto"
        )
    return spec.varied(assignments(settings.variant))


def check_trained(spec: ModelSpec, weights: Weights, modality: Modality) -> None:
    """Refuse a model that would track, but mean nothing."""
    trained = weights.spec or spec
    if (weights.spec is None or trained.prompts != spec.prompts) and not spec.starts_as_base:
        raise ModelError(
            f"{spec.name} means nothing until it is trained: give {weights.path} to `mmt train`, "
            "or set variant to templates=1,temporal_tokens=0 to track as the base does"
        )
    if Modality.RGB not in (trained.trained_for, modality) and trained.trained_for != modality:
        raise ModelError(f"{weights.path} was trained for {trained.trained_for}, not {modality}")
