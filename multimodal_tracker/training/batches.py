"""Each step's samples, which depend on the seed and on nothing else."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from torch.utils.data import DataLoader, Dataset

from multimodal_tracker.core.errors import InputError, TrackerError
from multimodal_tracker.evaluation.ranks import rank, rank_count
from multimodal_tracker.models.trees import concatenated
from multimodal_tracker.training.task import Task


class _Batches(Dataset[Any]):
    def __init__(self, task: Task) -> None:
        self._task = task

    def __getitem__(self, step: int) -> Any:
        """This process's share of a step."""
        recipe = self._task.recipe
        indices = range(rank(), recipe.batch, rank_count())
        generators = (np.random.default_rng([recipe.seed, step, index]) for index in indices)
        try:
            return concatenated(
                [self._task.sample(rng, recipe.searches_at(step)) for rng in generators]
            )
        except TrackerError as error:
            return error  # Raised in a worker, it would reach the user as a traceback.


def batches(task: Task, steps: range, workers: int) -> Iterator[Any]:
    if task.recipe.batch % rank_count():
        raise InputError(f"a batch of {task.recipe.batch} cannot be shared by {rank_count()} ranks")
    loader = DataLoader(
        _Batches(task),
        batch_size=None,
        sampler=steps,
        num_workers=workers,
        # Forked workers share the preloaded frames.
        multiprocessing_context="fork" if workers else None,
        worker_init_fn=lambda _: cv2.setNumThreads(0),
    )
    for batch in loader:
        if isinstance(batch, TrackerError):
            raise batch
        yield batch
