"""Plain PyTorch: the reference that the other runtimes are tested against."""

from __future__ import annotations

from typing import Any, Protocol

import torch

from multimodal_tracker.models.network import Network
from multimodal_tracker.models.trees import mapped


class Runtime(Protocol):
    """Runs a network's steps.

    Tensors may come from the host or from `device`. Results are on the host, but for those that
    the network marks as carried, which stay on `device`.
    """

    @property
    def device(self) -> torch.device: ...

    def run(self, step: Any) -> Any: ...


class EagerRuntime:
    """The network in single precision, one operation at a time."""

    def __init__(self, network: Network, device: torch.device) -> None:
        self.device = device
        self._network = network.to(device)

    @torch.inference_mode()
    def run(self, step: Any) -> Any:
        estimate = self._network(mapped(lambda tensor: tensor.to(self.device), step))
        read = self._network.read_by_host(estimate)
        return estimate._replace(**{name: tensor.cpu() for name, tensor in read.items()})
