"""Sharing work among the processes that `torchrun` starts, on one host or several."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from typing import TypeVar

import torch
from torch import Tensor, distributed

from multimodal_tracker.core.settings import TrackerSettings

T = TypeVar("T")


def rank_count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def rank() -> int:
    return int(os.environ.get("RANK", 0)) if rank_count() > 1 else 0


def is_first_rank() -> bool:
    return rank() == 0


def own_device(name: str) -> str:
    """Give each process of a host another GPU, unless the name picks one."""
    if rank_count() > 1 and name in ("auto", "cuda") and torch.cuda.is_available():
        return f"cuda:{int(os.environ.get('LOCAL_RANK', 0)) % torch.cuda.device_count()}"
    return name


def on_own_gpu(settings: TrackerSettings) -> TrackerSettings:
    return replace(settings, device=own_device(settings.device))


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Let the processes exchange tensors on that device, and then wait for all to finish."""
    if rank_count() == 1:
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    backend = "nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, timeout=timedelta(days=7))
    try:
        yield
        wait_for_ranks()
    finally:
        distributed.destroy_process_group()


def wait_for_ranks() -> None:
    if rank_count() > 1:
        distributed.barrier()


def mean_over_ranks(values: Tensor) -> Tensor:
    if rank_count() > 1:
        distributed.all_reduce(values)
    return values / rank_count()


@contextmanager
def own_share(jobs: list[T]) -> Iterator[list[T]]:
    """Yield this process's part of the first one's jobs, and then wait for all to finish."""
    with joined(torch.device("cpu")):
        agreed = [jobs]
        if rank_count() > 1:
            distributed.broadcast_object_list(agreed)
        yield agreed[0][rank() :: rank_count()]
