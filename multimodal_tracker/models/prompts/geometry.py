"""3DPT's prompt branch (section 3.2): point embedding and Geometry Prompt blocks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from multimodal_tracker.models.layers import Hook, joined, parted
from multimodal_tracker.models.network import Residual
from multimodal_tracker.models.prompts.clouds import (
    Cloud,
    around_target,
    back_project,
    downsampled,
    nearest_neighbours,
)
from multimodal_tracker.models.spec import ModelSpec, Origin

_HIDDEN = 16
_METRES_TO_ONE = 5.0


class Scale(NamedTuple):
    """One resolution of a base, and how point features get there from the one before."""

    embedding: nn.Module  # Maps to maps, built as the base's own downsampling is
    factor: int
    width: int
    blocks: int


class Graph(NamedTuple):
    """The tokens of one scale: how many each image has, and their neighbours (B, N, K)."""

    sizes: list[int]
    neighbours: Tensor | None


class EdgeConvolution(nn.Module):
    """One layer of DGCNN, with the gate that doubts unreliable points."""

    def __init__(self) -> None:
        super().__init__()
        self.edge = nn.Linear(2 * _HIDDEN, _HIDDEN)
        self.confidence = nn.Linear(_HIDDEN, _HIDDEN)

    def forward(self, points: Tensor, neighbours: Tensor) -> Tensor:
        index = neighbours.flatten(1)[..., None].expand(-1, -1, _HIDDEN)
        # Eq. 6 is linear in each end of an edge, so points are projected before they are gathered.
        of_difference, of_own = self.edge.weight.chunk(2, dim=1)
        theirs = F.linear(points, of_difference).gather(1, index).unflatten(1, neighbours.shape[1:])
        own = F.linear(points, of_own - of_difference, self.edge.bias)
        local = F.leaky_relu(theirs.max(2).values + own, 0.2)
        return self.confidence(local).sigmoid() * local  # Eq. 7


class GeometryPromptBlock(Residual):
    """GP: the base's features and the points' give the next prompt. Figure 3."""

    def __init__(self, width: int, has_graph: bool) -> None:
        super().__init__()
        self.reduce_base = nn.Linear(width, _HIDDEN)
        self.sharpness = nn.Parameter(torch.tensor(10.0))
        self.reduce_points = nn.Linear(width, _HIDDEN)
        self.convolution = EdgeConvolution() if has_graph else None
        self.expand = nn.Linear(_HIDDEN, width)

    @property
    def output(self) -> nn.Linear:
        return self.expand

    def forward(self, base: Tensor, points: Tensor, graph: Graph) -> Tensor:
        base, points = self.reduce_base(base), self.reduce_points(points)
        images = (self.sharpness * base).split(graph.sizes, dim=1)
        fovea = torch.cat([image.softmax(1) for image in images], dim=1)  # Eq. 5
        if self.convolution is not None:
            points = self.convolution(points, graph.neighbours)
        return self.expand(torch.addcmul(points, fovea, base))


class GeometryPrompts(nn.Module):
    """The whole branch, beside a base with these scales."""

    def __init__(self, scales: Sequence[Scale], spec: ModelSpec) -> None:
        super().__init__()
        self.spec = spec
        self.factors = [scale.factor for scale in scales]
        self.embeddings = nn.ModuleList(scale.embedding for scale in scales)
        self.blocks = nn.ModuleList(
            nn.ModuleList(
                GeometryPromptBlock(scale.width, spec.neighbours > 0) for _ in range(scale.blocks)
            )
            for scale in scales
        )

    def forward(self, clouds: Sequence[Cloud]) -> Hook:
        """What the base calls on its tokens before each of its layers, in turn.

        Tokens are `joined` from the same crops as `clouds`: the templates', then the search's.
        """
        dtype = next(self.parameters()).dtype
        maps = [self._inputs(cloud).to(dtype) for cloud in clouds]
        points: Tensor | None = None

        def steps() -> Iterator[partial[Tensor]]:
            nonlocal clouds, maps, points
            for factor, embedding, blocks in zip(
                self.factors, self.embeddings, self.blocks, strict=True
            ):
                clouds = [downsampled(cloud, factor) for cloud in clouds]
                maps = [embedding(x) for x in (maps if points is None else parted(points, maps))]
                points, graph = joined(maps), self._graph(clouds)
                yield from (partial(block, graph=graph) for block in blocks.children())

        remaining = steps()

        def prompted(tokens: Tensor) -> Tensor:
            nonlocal points
            block = next(remaining)
            points = block(tokens, points)
            return tokens + points  # Eq. 8

        return prompted

    def _inputs(self, cloud: Cloud) -> Tensor:
        if self.spec.origin == Origin.CAMERA:
            points = back_project(cloud) / _METRES_TO_ONE
        else:  # Squashed, since a far wall would outweigh the target's own shape. Holes are far.
            points = torch.where(cloud.depth[:, None] > 0, (2 * around_target(cloud)).tanh(), 1)
        return points if self.spec.points else points[:, 2:].expand_as(points)

    def _graph(self, clouds: Sequence[Cloud]) -> Graph:
        batch = len(clouds[-1].depth)
        cells = [cloud.depth.shape[-1] ** 2 for cloud in clouds]
        counts = [len(cloud.depth) // batch for cloud in clouds]
        sizes = [size for size, count in zip(cells, counts, strict=True) for _ in range(count)]
        if not self.spec.neighbours:
            return Graph(sizes, None)
        wanted = min(self.spec.neighbours, *cells)
        images = [
            image
            for cloud in clouds
            for image in nearest_neighbours(cloud, wanted).unflatten(0, (batch, -1)).unbind(1)
        ]
        starts = accumulate([0, *sizes[:-1]])
        return Graph(sizes, torch.cat([x + at for x, at in zip(images, starts, strict=True)], 1))
