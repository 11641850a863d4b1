"""Thumbnails of the target in earlier frames, and what they say of a new picture.

Nothing here is learnt. Pictures are (B, C, G, G) from 0 to 1; corners run from 0 to 1 across them.
"""

from __future__ import annotations

from functools import reduce

import torch
from torch import Tensor

SIDE = 16
CHANNELS = 5  # Red, green, blue, the second stream and the mask
_SURROUNDINGS = 1.5  # A glimpse's size, in boxes
_LEVELS = {1: 24, 3: 12}  # Of each channel, in a histogram of so many channels


def cell_centres(count: int, like: Tensor) -> Tensor:
    """(count,) from 0 to 1."""
    return (torch.arange(count, device=like.device).to(like.dtype) + 0.5) / count


def cell_grid(side: int, like: Tensor) -> Tensor:
    """(side * side, 2): the x and y of every cell's centre, by rows."""
    along = cell_centres(side, like)
    return torch.stack(torch.meshgrid(along, along, indexing="xy"), dim=-1).flatten(0, 1)


def centre_and_size(corners: Tensor) -> tuple[Tensor, Tensor]:
    first, last = corners.chunk(2, dim=-1)
    return (first + last) / 2, (last - first).clamp(min=0.02)


def glimpse_of(picture: Tensor, logits: Tensor, corners: Tensor) -> Tensor:
    """(B, CHANNELS, SIDE, SIDE): the picture and the mask (B, G, G), in and around the box."""
    centre, size = centre_and_size(corners[:, None])
    places = centre + _SURROUNDINGS * size * (cell_centres(SIDE, picture)[:, None] - 0.5)
    return _sampled(torch.cat([picture, logits[:, None].sigmoid()], dim=1), places)


def outlines_at(glimpses: Tensor, corners: Tensor, side: int) -> Tensor:
    """(B, V, side, side): the masks of V glimpses, each stretched over the box."""
    centre, size = centre_and_size(corners[:, None])
    places = (cell_centres(side, glimpses)[:, None] - centre) / (_SURROUNDINGS * size) + 0.5
    return _sampled(glimpses[:, :, -1], places)


def likeness(picture: Tensor, seen: Tensor, masks: Tensor) -> Tensor:
    """(B, 2 * V, G, G): how much of each pixel's colour was the target's, and how much was not.

    `seen` (B, V, C, SIDE, SIDE) and `masks` (B, V, SIDE, SIDE) are of V glimpses.
    """
    channels = picture.shape[1]
    levels = _LEVELS[channels]
    distances = levels * (seen.flatten(3)[..., None] - cell_centres(levels, seen)).abs()
    *others, last = (1 - distances / 1.5).clamp(min=0).unbind(2)
    votes = torch.stack([masks, 1 - masks], dim=-1).flatten(2, 3)
    for weights in others:
        votes = (votes[..., None] * weights[..., None, :]).flatten(3)
    counts = (votes.transpose(2, 3) @ last).unflatten(2, (2, -1)).flatten(3)
    shares = (counts / (counts.sum(2, keepdim=True) + 0.5)).flatten(1, 2)
    digits = (levels * picture.flatten(2)).long().clamp(max=levels - 1).unbind(1)
    bins = reduce(lambda high, low: levels * high + low, digits)
    return shares.gather(2, bins[:, None].expand(-1, shares.shape[1], -1)).unflatten(
        2, picture.shape[2:]
    )


def _sampled(maps: Tensor, places: Tensor) -> Tensor:
    """Bilinear samples on the grid of the x and y in `places` (B, n, 2); 0 beyond the maps."""
    side = maps.shape[-1]
    weights = (1 - side * (places[..., None] - cell_centres(side, maps)).abs()).clamp(min=0)
    across, down = weights[:, None].unbind(3)
    return down @ maps @ across.transpose(2, 3)
