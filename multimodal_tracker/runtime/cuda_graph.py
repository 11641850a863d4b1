"""The step in half precision, captured once as a CUDA graph and replayed."""

from __future__ import annotations

import threading
from typing import Any

import torch

from multimodal_tracker.models.network import Network
from multimodal_tracker.models.trees import mapped, named_tensors

_WARM_UP_STEPS = 3


class CudaGraphRuntime:
    """Replays the step's several hundred kernels with one launch, and waits for the GPU once."""

    @torch.inference_mode()
    def __init__(self, network: Network, example: Any, device: torch.device) -> None:
        self.device = device
        # The graph reads the weights by address, so they must outlive it.
        self._network = network.halved().to(device)
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload, unused-ignore]
        inputs = mapped(lambda tensor: tensor.to(device), example)
        self._inputs = list(named_tensors(inputs).values())
        self._pinned = [tensor.pin_memory() for tensor in named_tensors(example).values()]
        self._graph = torch.cuda.CUDAGraph()
        self._lock = threading.Lock()
        with torch.cuda.device(device):
            # cuDNN and cuBLAS allocate on first use, which a capture forbids.
            stream = torch.cuda.Stream()
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                for _ in range(_WARM_UP_STEPS):
                    read = network.read_by_host(network(inputs))
            torch.cuda.current_stream().wait_stream(stream)
            self._shapes = {name: tensor.shape for name, tensor in read.items()}
            self._sizes = [tensor.numel() for tensor in read.values()]
            self._read = torch.empty(sum(self._sizes), pin_memory=True)
            with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
                self._outputs = network(inputs)
                flat = [each.flatten() for each in network.read_by_host(self._outputs).values()]
                self._read.copy_(torch.cat(flat), non_blocking=True)

    @torch.inference_mode()
    def run(self, step: Any) -> Any:
        tensors = named_tensors(step).values()
        # Every tracker on this network shares the graph's buffers.
        with self._lock, torch.cuda.device(self.device):
            for buffer, pinned, tensor in zip(self._inputs, self._pinned, tensors, strict=True):
                if not tensor.is_cuda:  # Through NumPy, which wakes no thread pool
                    pinned.numpy()[...] = tensor.numpy()
                buffer.copy_(tensor if tensor.is_cuda else pinned, non_blocking=True)
            self._graph.replay()
            results = {
                name: mapped(torch.clone, getattr(self._outputs, name))
                for name in self._network.carried
            }
            torch.cuda.current_stream().synchronize()
            parts = self._read.clone().split(self._sizes)
        for (name, shape), part in zip(self._shapes.items(), parts, strict=True):
            results[name] = part.view(shape)
        return self._network.estimate(**results)
