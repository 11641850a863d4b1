"""How large a model is and how much work a step takes, counted without its weights."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch.utils.flop_counter import FlopCounterMode

from multimodal_tracker.models.building import build_network
from multimodal_tracker.models.spec import ModelSpec

_COUNTED = (torch.ops.aten.mm, torch.ops.aten.addmm, torch.ops.aten.convolution)


class Cost(NamedTuple):
    """`gmacs` is the billions of multiply-adds in a step's linear and convolution layers.

    As in the papers' tables, the products inside attention are left out.
    """

    parameters: int
    trainable: int
    gmacs: float


def cost_of(spec: ModelSpec) -> Cost:
    with torch.device("meta"):
        network = build_network(spec)
        step = network.blank_step(spec, 2 if spec.pairs_streams else 1)
    with FlopCounterMode(display=False) as counter:
        network(step)
    flops = counter.get_flop_counts()["Global"]
    return Cost(
        parameters=sum(each.numel() for each in network.parameters()),
        trainable=sum(each.numel() for each in network.parameters() if each.requires_grad),
        gmacs=round(sum(flops.get(operation, 0) for operation in _COUNTED) / 2e9, 2),
    )
