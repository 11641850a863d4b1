"""Weights files: finding them, and the description of their model that ours carry."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

import huggingface_hub as hub
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from multimodal_tracker.core.errors import ModelError
from multimodal_tracker.core.files import written_atomically
from multimodal_tracker.models.network import Network
from multimodal_tracker.models.registry import SOURCES, Download
from multimodal_tracker.models.spec import ModelSpec

FILENAME = "model.safetensors"
SHIPPED = Path(__file__).with_name("shipped")
_KEY, _VERSION = "multimodal_tracker", 1


class Weights(NamedTuple):
    """A weights file on this machine. Ours say which model they are; a base's checkpoint cannot."""

    path: Path
    sha256: str
    spec: ModelSpec | None = None


def named_weights(named: str) -> Weights:
    """The file that the user named, or the one in the folder."""
    path = Path(named).expanduser()
    if path.is_dir():
        path /= FILENAME
    if not path.is_file():
        raise ModelError(f"no weights at {path}")
    return Weights(path, _sha256(path), _described(path) if is_safetensors(path) else None)


def published_weights(spec: ModelSpec) -> Weights:
    """The base's own file, downloaded once, if it is on the hub."""
    source = SOURCES[spec.base]
    if source.download is None:
        then = "" if spec.starts_as_base else ", train on it with `mmt train`"
        raise ModelError(
            f"{spec.name} needs weights: get the checkpoint that {source.address} links to{then}, "
            "and set weights to the file"
        )
    path = _download(source.download)
    if (sha256 := _sha256(path)) != source.download.sha256:
        raise ModelError(
            f"{path.resolve()} is not the published {source.address} (its SHA-256 differs): "
            "delete it to download it again"
        )
    return Weights(path, sha256)


def save_weights(network: Network, path: Path, *, to_ship: bool = False) -> None:
    """Write the whole network with its description, or else its prompts in half precision."""
    description = json.dumps({"version": _VERSION, "model": network.spec.as_texts()})
    tensors = {name: each.cpu().contiguous() for name, each in network.state_dict().items()}
    if to_ship:
        tensors = {name: x.half() for name, x in tensors.items() if name.startswith("prompts.")}
    with written_atomically(path) as scratch:
        # `save_file` would leave it readable by its owner alone, and not by the robot's user.
        scratch.write_bytes(save(tensors, {_KEY: description}))


def is_safetensors(path: Path) -> bool:
    return path.suffix.lower() == ".safetensors"


def _described(path: Path) -> ModelSpec | None:
    try:
        with safe_open(path, "pt") as file:
            text = (file.metadata() or {}).get(_KEY)
    except SafetensorError as error:
        raise ModelError(f"{path} is not a whole safetensors file: {error}") from error
    if text is None:
        return None
    try:
        description = json.loads(text)
        if description["version"] != _VERSION:
            raise ModelError(
                f"{path} has format version {description['version']}, and this release reads "
                f"{_VERSION}: upgrade multimodal_tracker"
            )
        return ModelSpec().varied(description["model"])
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ModelError(f"{path} has a damaged description of its model: {error}") from error


def _download(download: Download) -> Path:
    file, revision = (download.repository, download.filename), download.revision
    if isinstance(cached := hub.try_to_load_from_cache(*file, revision=revision), str):
        return Path(cached)
    try:
        # This fails at once without a network, where the download would retry for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(*file, revision=revision))
        return Path(hub.hf_hub_download(*file, revision=revision))
    except Exception as error:  # The hub client lets its HTTP library's own errors through.
        raise ModelError(
            f"cannot download {download.repository} from huggingface.co "
            f"({type(error).__name__}): run `mmt prepare` once with a network, or set weights to "
            f"a folder that holds its {download.filename}"
        ) from error


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
