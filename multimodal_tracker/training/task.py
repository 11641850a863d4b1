"""What the loop needs to know of a kind of network."""

from __future__ import annotations

from typing import Any

import numpy as np
from torch import nn

from multimodal_tracker.models.network import Network
from multimodal_tracker.training.clips import Clips
from multimodal_tracker.training.recipe import Recipe


class Task(nn.Module):
    """`forward` takes samples that are `concatenated`, and gives `loss` and figures to log."""

    def __init__(self, network: Network, recipe: Recipe) -> None:
        super().__init__()
        self.network, self.recipe = network, recipe

    def sample(self, clips: Clips, rng: np.random.Generator, searches: int) -> Any:
        """A tree of tensors: a batch of one."""
        raise NotImplementedError
