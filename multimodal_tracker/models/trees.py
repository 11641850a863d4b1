"""Named tuples of tensors, which may be nested and may have fields left None."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor

Tree = TypeVar("Tree")


def mapped(function: Callable[..., Tensor], tree: Tree, *others: Tree) -> Tree:
    """The tree of `function`'s results for each tensor and its counterparts in the others."""
    node: Any = tree
    if node is None or isinstance(node, Tensor):
        return node if node is None else function(node, *others)  # type: ignore[return-value]
    return node._make(mapped(function, *fields) for fields in zip(node, *others, strict=True))


def named_tensors(tree: Any, prefix: str = "") -> dict[str, Tensor]:
    """Every tensor in order, under its fields' names joined by underscores."""
    if tree is None or isinstance(tree, Tensor):
        return {} if tree is None else {prefix[:-1]: tree}
    found: dict[str, Tensor] = {}
    for name, field in tree._asdict().items():
        found |= named_tensors(field, f"{prefix}{name}_")
    return found


def refilled(tree: Tree, tensors: Iterable[Tensor]) -> Tree:
    """A tree of the same form that holds these tensors, in the order of `named_tensors`."""
    remaining = iter(tensors)
    return mapped(lambda _: next(remaining), tree)


def concatenated(trees: Sequence[Tree]) -> Tree:
    """The trees joined along the first axis of each tensor."""
    return mapped(lambda *tensors: torch.cat(tensors), *trees) if len(trees) > 1 else trees[0]
