"""Reading tensors from a file without running anything in it, and loading them strictly."""

from __future__ import annotations

import pickle
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from multimodal_tracker.core.errors import ModelError
from multimodal_tracker.models.weights import is_safetensors

# The official trainers pickle their statistics and settings beside the weights.
_STAND_INS = [
    type(name, (), {"__module__": f"lib.train.admin.{module}"})
    for module, name in (
        ("stats", "AverageMeter"),
        ("stats", "StatValue"),
        ("settings", "Settings"),
        ("local", "EnvironmentSettings"),
    )
]


def unpickled(path: Path) -> Any:
    """What `torch.save` wrote, if it is only tensors and plain data."""
    try:
        with torch.serialization.safe_globals([*_STAND_INS]), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Of pickle protocols, which users did not choose
            return torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, ValueError) as error:
        if refused := re.search(r"GLOBAL (\S+)", str(error)):
            raise ModelError(f"{path} was refused unread: it pickles {refused[1]}") from None
        if "zipfile format" in str(error) and _is_old_format(path):
            raise ModelError(
                f"{path} is in the format from before PyTorch 1.6, which this torch cannot read "
                "safely: if you trust it, torch.load it with weights_only=False and save it again"
            ) from None
        raise ModelError(f"{path} is not a whole PyTorch checkpoint or .safetensors file") from None


def _is_old_format(path: Path) -> bool:
    magic = pickle.dumps(torch.serialization.MAGIC_NUMBER, protocol=2)
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


def read_tensors(path: Path) -> dict[str, Tensor]:
    """From safetensors, a bare state dict, or a trainer's file with the weights under `net`."""
    if is_safetensors(path):
        return load_file(path)
    stored = unpickled(path)
    tensors = stored.get("net", stored) if isinstance(stored, dict) else None
    if not (isinstance(tensors, dict) and all(map(torch.is_tensor, tensors.values()))):
        raise ModelError(f"{path} holds no weights, bare or under `net`")
    return tensors


def renamed(tensors: Mapping[str, Tensor], renames: Mapping[str, str | None]) -> dict[str, Tensor]:
    """Apply each pattern to each name in turn. One that maps to None drops the tensor."""
    kept = dict(tensors)
    for pattern, ours in {r"\.num_batches_tracked$": None, **renames}.items():
        kept = {
            re.sub(pattern, ours or "", name): tensor
            for name, tensor in kept.items()
            if ours is not None or not re.search(pattern, name)
        }
    return kept


def fill(network: nn.Module, tensors: Mapping[str, Tensor], path: Path, spared: str = "") -> None:
    """Load every tensor of the network, or say what does not fit.

    If the file has none whose name starts with `spared`, those keep their values.
    """
    wanted = network.state_dict()
    if spared and not any(name.startswith(spared) for name in tensors):
        wanted = {name: each for name, each in wanted.items() if not name.startswith(spared)}
    misfits = [f"{name} is missing" for name in wanted if name not in tensors]
    for name, tensor in tensors.items():
        if name not in wanted:
            misfits.append(f"{name} is unknown")
        elif tensor.shape != wanted[name].shape:
            misfits.append(f"{name} is {list(tensor.shape)}, not {list(wanted[name].shape)}")
    if misfits:
        more = f", and {len(misfits) - 1} more" if len(misfits) > 1 else ""
        raise ModelError(f"{path} holds another model's weights: {misfits[0]}{more}")
    network.load_state_dict(tensors, strict=False)
