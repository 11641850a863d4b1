"""Rehearsed recordings on disk: a file each, named by all that shaped it."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.files import written_atomically
from multimodal_tracker.evaluation.ranks import rank, rank_count, wait_for_ranks
from multimodal_tracker.models.bases.sam2.head import Evidence
from multimodal_tracker.models.prompts.clouds import Cloud
from multimodal_tracker.models.trees import concatenated, named_tensors, refilled
from multimodal_tracker.recordings.recording import Recording
from multimodal_tracker.runtime.engine import Engine
from multimodal_tracker.training.rehearsal import Lesson, rehearse

_VERSION = 1
_SLOT = torch.empty(0)
_FORM = Lesson(Evidence._make([*[_SLOT] * 7, Cloud(_SLOT, _SLOT, _SLOT)]), _SLOT, _SLOT)

logger = logging.getLogger(__name__)


class Lessons:
    """`identity` names the base and its weights. Ranks share the work, and so must the folder."""

    def __init__(
        self,
        recordings: Sequence[Recording],
        engine: Callable[[], Engine],
        identity: str,
        most_stride: int,
        folder: Path,
    ) -> None:
        keys = [_key(each, f"{_VERSION} {identity} {most_stride}") for each in recordings]
        paths = [folder / f"{key}.safetensors" for key in keys]
        own = list(zip(recordings, paths, strict=True))[rank() :: rank_count()]
        missing = [(recording, path) for recording, path in own if not path.exists()]
        for done, (recording, path) in enumerate(missing):
            if done % 100 == 0:
                logger.info("running the base: %d recordings to go", len(missing) - done)
            rng = np.random.default_rng(int(path.stem, 16))
            if not path.exists():
                _save([*map(_packed, rehearse(engine(), recording, most_stride, rng))], path)
        wait_for_ranks()
        self._index = [(path, row) for path in paths for row in range(_count(path))]
        if recordings and not self._index:
            raise InputError("the base outlines no true box: are they x,y,w,h in pixels?")

    def __len__(self) -> int:
        return len(self._index)

    def __getitem__(self, index: int) -> Lesson:
        path, row = self._index[index]
        file = _opened(path)
        rows = (file.get_slice(name)[row : row + 1] for name in named_tensors(_FORM))
        return refilled(_FORM, (each.to(torch.float32, copy=True) for each in rows))


def _key(recording: Recording, identity: str) -> str:
    assert recording.truth is not None
    digest = hashlib.sha256(f"{identity} {recording.name} {recording.modality}".encode())
    for array in (recording.truth.boxes, *recording.frame(0).images.values()):
        digest.update(array.tobytes())
    return digest.hexdigest()[:24]


def _packed(lesson: Lesson) -> Lesson:
    def halved(tensor: Tensor) -> Tensor:
        return tensor.half() if tensor.ndim > 2 else tensor

    return refilled(lesson, map(halved, named_tensors(lesson).values()))


def _save(lessons: Sequence[Lesson], path: Path) -> None:
    tensors = named_tensors(concatenated(lessons)) if lessons else {"corners": torch.empty(0, 4)}
    with written_atomically(path) as scratch:
        save_file({name: each.contiguous() for name, each in tensors.items()}, scratch)


@lru_cache(maxsize=4096)
def _opened(path: Path) -> safe_open:
    return safe_open(path, "pt")


def _count(path: Path) -> int:
    return int(_opened(path).get_slice("corners").get_shape()[0])
