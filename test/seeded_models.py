"""Models with seeded weights, and steps with something in them."""

from dataclasses import replace

import torch

from multimodal_tracker.models.building import build_network
from multimodal_tracker.models.registry import MODELS
from multimodal_tracker.models.trees import named_tensors, refilled
from multimodal_tracker.models.weights import save_weights

TINY = "search_size=32,template_size=16,patch=4,width=32,heads=2,depth=4,head_width=16"
_TINY = dict(pair.split("=") for pair in TINY.split(","))


def tiny(name, **variant):
    """One of the models on OSTrack, small enough to run and train in milliseconds."""
    return replace(MODELS[name].varied(_TINY), **variant)


def saved(spec, path):
    """Seeded weights as `mmt train` would write them, with prompts that do something."""
    save_weights(build_network(spec, silent=False), path)
    return str(path)


def random_step(network, streams=None, seed=0):
    step = network.blank_step(network.spec, streams or 1 + network.spec.pairs_streams)
    generator = torch.Generator().manual_seed(seed)

    def filled(name, blank):
        noise = torch.rand(blank.shape, generator=generator)
        if name.endswith(("pixels", "crop", "second")):
            return (255 * noise).byte()
        if name.endswith("depth"):
            return torch.where(noise < 0.1, 0, 0.5 + noise)
        if name.endswith(("tokens", "memory_templates", "memory_pointers")):
            return noise - 0.5
        if name.endswith("glimpses"):
            return noise
        if name.endswith("ages"):
            return torch.arange(blank.shape[1]).expand_as(blank).clone()
        return ~blank if name.endswith(("is_first", "is_predicted")) else blank

    return refilled(step, (filled(*each) for each in named_tensors(step).items()))
