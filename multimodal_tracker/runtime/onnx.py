"""The step on ONNX Runtime, exported once and cached."""

from __future__ import annotations

import hashlib
import logging
import os
from pathlib import Path
from typing import Any

import onnxruntime
import torch
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidProtobuf

from multimodal_tracker import models
from multimodal_tracker.core.choices import Backend
from multimodal_tracker.core.errors import ModelError
from multimodal_tracker.core.settings import TrackerSettings
from multimodal_tracker.models.building import NETWORKS, build_network
from multimodal_tracker.models.spec import ModelSpec
from multimodal_tracker.models.trees import named_tensors
from multimodal_tracker.models.weights import SHIPPED, Weights
from multimodal_tracker.runtime import export as exporting

_Provider = tuple[str, dict[str, Any]]

logger = logging.getLogger(__name__)


class OnnxRuntime:
    """Takes and gives tensors on the host, whichever provider runs the graph."""

    device = torch.device("cpu")

    def __init__(
        self, spec: ModelSpec, weights: Weights, example: Any, settings: TrackerSettings
    ) -> None:
        providers = _providers(settings)
        int8 = settings.backend == Backend.ONNX_INT8
        path = cache_path(spec, weights, int8)
        if not path.exists():
            network = build_network(spec, weights)
            logger.info("Exporting %s to ONNX, once; this takes about half a minute.", spec.name)
            exporting.export(network, example, path, int8=int8)
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3  # Errors only
        options.intra_op_num_threads = settings.threads
        # Idle workers would spin between frames, on cores that the robot's other nodes need.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = onnxruntime.InferenceSession(path, options, providers)
        except InvalidProtobuf as error:
            raise ModelError(f"{path} is damaged: delete it to export it again") from error
        # ONNX Runtime falls back to the CPU by itself where a provider's libraries do not load.
        if (wanted := providers[0][0]) not in self._session.get_providers():
            raise ModelError(f"ONNX Runtime's {wanted} did not start: see its message above")
        self._estimate = NETWORKS[spec.base].estimate
        self._outputs = [each.name for each in self._session.get_outputs()]

    def run(self, step: Any) -> Any:
        inputs = named_tensors(step, exporting.INPUT_PREFIX)
        feed = {name: tensor.numpy() for name, tensor in inputs.items()}
        results = map(torch.from_numpy, self._session.run(None, feed))
        return self._estimate(**dict(zip(self._outputs, results, strict=True)))


def cache_path(spec: ModelSpec, weights: Weights, int8: bool) -> Path:
    """Named by all that shapes the graph, so that a stale export is never run."""
    digest = hashlib.sha256(f"{spec.as_texts()} {weights.sha256} {int8}".encode())
    sources = [*Path(models.__file__).parent.rglob("*.py"), *SHIPPED.glob("*.safetensors")]
    for source in (*sorted(sources), Path(exporting.__file__)):
        digest.update(source.read_bytes())
    return _cache() / f"{spec.base}-{digest.hexdigest()[:16]}.onnx"


def _cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "multimodal_tracker"


def _providers(settings: TrackerSettings) -> list[_Provider]:
    """The backend's provider first, then those that take the operations that it cannot."""
    cpu: _Provider = ("CPUExecutionProvider", {})
    gpu = {"device_id": torch.device(settings.device).index or 0}
    cuda = ("CUDAExecutionProvider", gpu)
    tensorrt = {
        "trt_fp16_enable": True,
        "trt_layer_norm_fp32_fallback": True,
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": str(_cache()),
    }
    on_gpu: dict[Backend, list[_Provider]] = {
        Backend.ONNX_CUDA: [cuda, cpu],
        Backend.TENSORRT: [("TensorrtExecutionProvider", gpu | tensorrt), cuda, cpu],
    }
    providers = on_gpu.get(settings.backend, [cpu])
    if providers[0][0] not in onnxruntime.get_available_providers():
        raise ModelError(
            f"the {settings.backend} backend needs onnxruntime-gpu in place of onnxruntime"
        )
    return providers
