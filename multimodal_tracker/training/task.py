"""What the loop needs to know of a kind of network."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from multimodal_tracker.models.network import Network
from multimodal_tracker.models.weights import Weights
from multimodal_tracker.recordings.recording import Recording
from multimodal_tracker.training.options import MachineSettings
from multimodal_tracker.training.recipe import Recipe


class Sources(NamedTuple):
    """What a run learns from, and where it may keep what it derives from that."""

    training: Sequence[Recording]
    validation: Sequence[Recording]
    start: Weights | None
    machine: MachineSettings
    cache: Path


class Task(nn.Module):
    """`forward` takes samples that are `concatenated`, and gives `loss` and figures to log."""

    def __init__(self, network: Network, recipe: Recipe) -> None:
        super().__init__()
        self.network, self.recipe = network, recipe

    def sample(self, rng: np.random.Generator, searches: int) -> Any:
        """A tree of tensors: a batch of one."""
        raise NotImplementedError

    def validate(self, device: torch.device) -> float:
        """Success in percent on the validation recordings."""
        raise NotImplementedError
