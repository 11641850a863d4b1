"""What runtimes and training need of every network."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from multimodal_tracker.models.spec import ModelSpec
from multimodal_tracker.models.trees import named_tensors


class Network(nn.Module):
    """One tracking step: `forward` takes a tree of tensors of fixed shapes, and keeps no state.

    Inputs come as bytes, integers and single-precision floats, whatever the weights' precision.

    Attributes:
        renames: Patterns in the published checkpoint's names, and what each becomes, in turn.
            None drops a tensor that tracking does not use.
        estimate: The flat named tuple that `forward` returns.
        carried: Its fields that only later steps read, which can stay on the device.
        shipped: The file in the package that holds its trained prompts, if there is one.
        prompts: Every module that is not the base's.
    """

    renames: ClassVar[Mapping[str, str | None]]
    estimate: ClassVar[type[Any]]
    carried: ClassVar[tuple[str, ...]]
    shipped: ClassVar[str] = ""

    mean: Tensor
    deviation: Tensor

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.spec = spec
        self.prompts = nn.ModuleDict()
        mean, deviation = 255 * torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
        self.register_buffer("mean", mean.clone(), persistent=False)
        self.register_buffer("deviation", deviation.clone(), persistent=False)

    @staticmethod
    def blank_step(spec: ModelSpec, streams: int) -> Any:
        """A step that shows nothing, with the shapes of every step on that many streams."""
        raise NotImplementedError

    def normalised(self, pixels: Tensor) -> Tensor:
        """(B, S, S, 3) RGB bytes as ImageNet-normalised (B, 3, S, S)."""
        planes = pixels.permute(0, 3, 1, 2).to(self.mean.dtype)  # Rows of three are slow.
        return (planes - self.mean[:, None, None]) / self.deviation[:, None, None]

    def halved(self) -> Network:
        """Itself, in half precision."""
        return self.half()

    def read_by_host(self, estimate: Any) -> dict[str, Tensor]:
        tensors = named_tensors(estimate)
        return {name: tensor for name, tensor in tensors.items() if name not in self.carried}

    def silence_prompts(self) -> None:
        """Make the prompts add nothing, until they are trained."""
        for prompt in self.prompts.modules():
            if isinstance(prompt, Residual):
                nn.init.zeros_(prompt.output.weight)
                nn.init.zeros_(prompt.output.bias)


class Residual(nn.Module):
    """A module whose result is added to the base's features."""

    @property
    def output(self) -> nn.Linear:
        """Its last layer."""
        raise NotImplementedError
