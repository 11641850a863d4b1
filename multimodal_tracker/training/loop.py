"""The training loop, for one process or many."""

from __future__ import annotations

import hashlib
import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import torch
from tensorboardX import SummaryWriter
from torch import Tensor, nn

from multimodal_tracker.core.errors import InputError, ModelError
from multimodal_tracker.evaluation.ranks import mean_over_ranks, rank, rank_count
from multimodal_tracker.models import weights as weights_file
from multimodal_tracker.models.building import build_network
from multimodal_tracker.models.network import Network
from multimodal_tracker.models.spec import Base, ModelSpec
from multimodal_tracker.models.trees import mapped
from multimodal_tracker.recordings.recording import Recording
from multimodal_tracker.training import checkpoint
from multimodal_tracker.training.batches import batches
from multimodal_tracker.training.box_task import BoxTask
from multimodal_tracker.training.head_task import HeadTask
from multimodal_tracker.training.options import MachineSettings
from multimodal_tracker.training.recipe import Recipe
from multimodal_tracker.training.task import Sources, Task

_WARM_UP_SHARE = 0.05

logger = logging.getLogger(__name__)


class Training:
    """One run in one folder. If the folder holds its checkpoint, it goes on from there."""

    def __init__(
        self,
        recipe: Recipe,
        spec: ModelSpec,
        start: weights_file.Weights | None,
        data: tuple[Sequence[Recording], Sequence[Recording]],
        out: Path,
        machine: MachineSettings,
    ) -> None:
        """`data` is the recordings to train on, and those to validate on."""
        self._recipe, self._machine, self._out = recipe, machine, out
        self._device = torch.device(machine.device)
        self._network = build_network(
            spec, start, seed=recipe.seed, silent=not recipe.random_prompts
        )
        self._network.to(self._device)
        if recipe.tune_base:
            self._network.requires_grad_(True)
        self._optimizer = _optimizer(self._network, recipe)
        self._rates = [group["lr"] for group in self._optimizer.param_groups]
        self._held_out = data[1]

        identity = {**spec.as_texts(), **recipe.as_texts(), "data": _fingerprint(data[0])}
        identity |= {"validation": _fingerprint(data[1]), "start": start.sha256 if start else ""}
        self._state = checkpoint.Checkpoint(
            out / checkpoint.FILENAME, identity, self._network, self._optimizer
        )
        self.weights_path = out / weights_file.FILENAME
        if self._state.path.exists():
            self._state.restore()
        elif self.weights_path.exists():
            raise InputError(f"{self.weights_path} exists: choose another --out")
        # Last, since running a base over the data may take an hour
        sources = Sources(*data, start, machine, Path(machine.cache or out / "cache"))
        task = HeadTask if spec.base == Base.SAM2 else BoxTask
        self._task: Task = task(self._network, recipe, sources)

    @property
    def remaining(self) -> range:
        return range(self._state.step, self._recipe.steps)

    def run(self) -> Iterator[float]:
        """Yield each step's loss. The first process writes the checkpoint, weights and log."""
        task: nn.Module = self._task
        if rank_count() > 1:
            task = nn.parallel.DistributedDataParallel(
                task, broadcast_buffers=False, find_unused_parameters=True
            )
        state, log_folder = self._state, str(self._out / "log")
        log = SummaryWriter(log_folder, purge_step=state.step + 1, write_to_disk=rank() == 0)
        with closing(log):
            for batch in batches(self._task, self.remaining, self._machine.workers):
                figures = self._learn(task, batch)
                state.step += 1
                ends_epoch = state.step % self._recipe.epoch_steps == 0
                if rank() == 0:
                    for name, value in figures.items():
                        log.add_scalar(f"train/{name}", value, state.step)
                    if ends_epoch:
                        self._end_epoch(log, figures["loss"])
                    # The first step's too: it marks the folder, and its weights, as this run's.
                    if ends_epoch or state.step == 1 or state.step % self._machine.save_every == 0:
                        state.save()
                yield figures["loss"]

    def _learn(self, task: nn.Module, batch: Any) -> dict[str, float]:
        for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate * _rate_share(self._recipe, self._state.step)
        is_mixed = self._recipe.mixed_precision and _has_bfloat16(self._device)
        with torch.autocast(self._device.type, torch.bfloat16, enabled=is_mixed):
            losses: dict[str, Tensor] = task.train()(mapped(lambda x: x.to(self._device), batch))
        self._optimizer.zero_grad()
        losses["loss"].backward()
        norm = nn.utils.clip_grad_norm_(self._network.parameters(), self._recipe.gradient_clip)
        values = mean_over_ranks(torch.stack([norm, *losses.values()]).detach()).tolist()
        if not math.isfinite(sum(values)):
            raise ModelError(f"training diverged at step {self._state.step + 1}: lower the rates")
        self._optimizer.step()
        return dict(zip(["gradient_norm", *losses], values, strict=True))

    def _end_epoch(self, log: SummaryWriter, loss: float) -> None:
        """Keep the weights that validate best, or without validation the newest."""
        state, recipe = self._state, self._recipe
        line = f"epoch {state.step // recipe.epoch_steps} of {recipe.epochs}: loss {loss:.3f}"
        if not self._held_out:
            weights_file.save_weights(self._network, self.weights_path)
            logger.info(line)
            return
        success = self._task.validate(self._device)
        log.add_scalar("validation/success", success, state.step)
        logger.info("%s, validation success %.1f", line, success)
        if state.best_success is None or success > state.best_success:
            state.best_success = success
            weights_file.save_weights(self._network, self.weights_path)


def _optimizer(network: Network, recipe: Recipe) -> torch.optim.Optimizer:
    trained = {name: each for name, each in network.named_parameters() if each.requires_grad}
    if not trained:
        raise InputError(f"{network.spec.name} has nothing to train: set prompts in its variant")
    groups = [
        {
            "params": [
                x for name, x in trained.items() if name.startswith("prompts.") == is_prompt
            ],
            "lr": rate,
        }
        for is_prompt, rate in ((False, recipe.base_rate), (True, recipe.prompt_rate))
    ]
    return torch.optim.AdamW(groups, weight_decay=recipe.weight_decay)


def _rate_share(recipe: Recipe, step: int) -> float:
    if not recipe.cosine:
        return 1.0
    warmth = min((step + 1) / (_WARM_UP_SHARE * recipe.steps), 1)
    return warmth * (1 + math.cos(math.pi * step / recipe.steps)) / 2


def _has_bfloat16(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8


def _fingerprint(recordings: Sequence[Recording]) -> str:
    digest = hashlib.sha256()
    for each in recordings:
        digest.update(each.name.encode() + (each.truth.boxes.tobytes() if each.truth else b""))
    return f"{len(recordings)} recordings ({digest.hexdigest()[:8]})"
