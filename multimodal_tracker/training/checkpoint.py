"""All that an interrupted run needs to go on exactly as it would have."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.files import written_atomically
from multimodal_tracker.models.checkpoints import unpickled

FILENAME = "checkpoint.pt"
_VERSION = 1


@dataclass
class Checkpoint:
    """Samples follow from the seed and the step, so no generator's state is kept.

    `identity` is what makes the run this one: its recipe, model, first weights and data.
    """

    path: Path
    identity: Mapping[str, str]
    network: nn.Module
    optimizer: torch.optim.Optimizer
    step: int = 0
    best_success: float | None = None

    def save(self) -> None:
        state = {
            "version": _VERSION,
            "identity": dict(self.identity),
            "network": self.network.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "step": self.step,
            "best_success": self.best_success,
        }
        with written_atomically(self.path) as scratch:
            torch.save(state, scratch)

    def restore(self) -> None:
        state = unpickled(self.path)
        if not isinstance(state, dict) or state.get("version") != _VERSION:
            raise InputError(f"{self.path} is no training checkpoint of version {_VERSION}")
        for name, then in state["identity"].items():
            if (now := self.identity.get(name)) != then:
                raise InputError(
                    f"{self.path} is of another run, whose {name} was {then}, not {now}: "
                    "choose another --out"
                )
        self.network.load_state_dict(state["network"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.step, self.best_success = state["step"], state["best_success"]
