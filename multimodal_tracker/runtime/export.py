"""A network as an ONNX file, in single precision or with int8 weights."""

from __future__ import annotations

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from multimodal_tracker.core.files import written_atomically
from multimodal_tracker.models.network import Network
from multimodal_tracker.models.trees import named_tensors, refilled

INPUT_PREFIX = "step_"
_OPSET = 20
# Smaller products are the heads': they cost little, and their errors reach the answer directly.
_LEAST_QUANTISED_ROWS = 32


class _Flat(nn.Module):
    """ONNX knows only lists of tensors."""

    def __init__(self, network: Network, example: Any) -> None:
        super().__init__()
        self.network, self._example = network, example

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(named_tensors(self.network(refilled(self._example, tensors))).values())


def export(network: Network, example: Any, path: Path, *, int8: bool = False) -> dict[str, Tensor]:
    """Gives an example of each input and output. They are named after their fields."""
    from onnxscript import optimizer

    inputs = named_tensors(example, INPUT_PREFIX)
    with torch.no_grad():
        outputs = named_tensors(network(example))
    # The exporter warns of torchvision and of its own deprecations: nothing a user can act on.
    for library in ("torch.onnx", "onnxscript"):
        logging.getLogger(library).setLevel(logging.ERROR)
    with written_atomically(path) as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            _Flat(network, example).eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=list(outputs),
            opset_version=_OPSET,
            dynamo=True,
            optimize=False,
            verbose=False,
        )
        assert program is not None
        # Products and slices of weights must be constants before they can be quantised.
        optimizer.optimize(program.model, input_size_limit=2**22, output_size_limit=2**22)
        program.model.metadata_props["multimodal_tracker"] = json.dumps(network.spec.as_texts())
        if int8:
            _quantise(program.model_proto, _large_products(program.model), scratch)
        else:
            program.save(scratch, external_data=False)
    return inputs | outputs


def _large_products(model: Any) -> list[str]:
    return [
        node.name
        for node in model.graph
        if node.op_type == "MatMul"
        and node.inputs[1].const_value is not None
        and torch.Size(node.outputs[0].shape[:-1]).numel() >= _LEAST_QUANTISED_ROWS
    ]


def _quantise(model: Any, nodes: list[str], path: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic

    # It advises, on the root logger, of a step that the optimiser has made needless. Finding no
    # handler there, Python would add one that repeats our every later line.
    logging.root.addHandler(idle := logging.NullHandler())
    logging.disable(logging.WARNING)
    try:
        # Seven bits, since AVX2's 8-bit products saturate on eight.
        quantize_dynamic(
            model, path, ["MatMul"], per_channel=True, reduce_range=True, nodes_to_quantize=nodes
        )
    finally:
        logging.disable(logging.NOTSET)
        logging.root.removeHandler(idle)
