"""From a spec and a weights file to a network."""

from __future__ import annotations

import torch

from multimodal_tracker.models.bases.mixformer import MixFormer
from multimodal_tracker.models.bases.ostrack import OsTrack
from multimodal_tracker.models.bases.sam2.network import Sam2
from multimodal_tracker.models.bases.stark import Stark
from multimodal_tracker.models.checkpoints import fill, read_tensors, renamed
from multimodal_tracker.models.network import Network
from multimodal_tracker.models.spec import Base, ModelSpec, Prompts
from multimodal_tracker.models.weights import SHIPPED, Weights

NETWORKS: dict[Base, type[Network]] = {
    Base.SAM2: Sam2,
    Base.OSTRACK: OsTrack,
    Base.MIXFORMER: MixFormer,
    Base.STARK: Stark,
}


def build_network(
    spec: ModelSpec, weights: Weights | None = None, *, seed: int = 0, silent: bool = True
) -> Network:
    """The network, in evaluation mode. What the weights do not hold is drawn from the seed.

    Unless `silent` is false, new prompts are the shipped ones or else add nothing.
    """
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network = NETWORKS[spec.base](spec)
    if silent:
        network.silence_prompts()
    if weights is not None:
        tensors = read_tensors(weights.path)
        if weights.spec is None:
            tensors = renamed(tensors, network.renames)
            if silent and network.shipped:
                tensors |= read_tensors(SHIPPED / network.shipped)
        fill(network, tensors, weights.path, spared="prompts.")
    # 3DPT freezes its base, and so do our prompts on SAM 2.1. PromptTrack tunes OSTrack.
    network.requires_grad_(spec.base != Base.SAM2 and spec.prompts != Prompts.THREE_DPT)
    network.prompts.requires_grad_(True)
    return network.eval()
