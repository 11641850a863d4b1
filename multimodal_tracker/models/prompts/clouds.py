"""Depth crops as point clouds: 3DPT's equations 3 and 4, and neighbours in 3D.

All of it is in single precision: half of that cannot tell near neighbours apart.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

_FAR = 1e12


class Cloud(NamedTuple):
    """A square depth crop with what it takes to place its pixels in 3D."""

    depth: Tensor  # (B, S, S) metres, 0 in holes
    camera: Tensor  # (B, 4): the crop's own fx, fy, cx and cy
    distance: Tensor  # (B,) metres: the depth at which the target is expected


def blank_cloud(batch: int, side: int) -> Cloud:
    camera = torch.tensor([[side, side, side / 2, side / 2]] * batch)
    return Cloud(torch.zeros(batch, side, side), camera, torch.ones(batch))


def back_project(cloud: Cloud) -> Tensor:
    """Equation 3: (B, 3, S, S) points in the camera's optical frame; holes at its origin."""
    pixels = torch.arange(cloud.depth.shape[-1], device=cloud.depth.device)
    slopes = (pixels - cloud.camera[:, 2:, None]) / cloud.camera[:, :2, None]
    x, y = slopes[:, 0, None, :] * cloud.depth, slopes[:, 1, :, None] * cloud.depth
    return torch.stack([x, y, cloud.depth], dim=1)


def downsampled(cloud: Cloud, factor: int) -> Cloud:
    """Equation 4: the least valid depth of each `factor` x `factor` group."""
    nearness = torch.where(cloud.depth > 0, -cloud.depth, -_FAR)
    depth = -F.max_pool2d(nearness[:, None], factor)[:, 0]
    focal, centre = cloud.camera.chunk(2, dim=1)
    camera = torch.cat([focal / factor, (centre + 0.5) / factor - 0.5], dim=1)
    return Cloud(torch.where(depth < _FAR, depth, 0), camera, cloud.distance)


def mirrored(cloud: Cloud) -> Cloud:
    """The crop flipped left to right: each point keeps its place but for the sign of x."""
    fx, fy, cx, cy = cloud.camera.unbind(1)
    camera = torch.stack([fx, fy, cloud.depth.shape[-1] - 1 - cx, cy], dim=1)
    return Cloud(cloud.depth.flip(-1), camera, cloud.distance)


def around_target(cloud: Cloud) -> Tensor:
    """(B, 3, S, S) points from the crop's middle at the target's depth, in crop widths there."""
    side = cloud.depth.shape[-1]
    focal, centre = cloud.camera.chunk(2, dim=1)
    ray = F.pad(((side - 1) / 2 - centre) / focal, (0, 1), value=1.0)
    relative = back_project(cloud) / cloud.distance[:, None, None, None] - ray[..., None, None]
    return relative * (focal[:, :1, None, None] / side)


def nearest_neighbours(cloud: Cloud, count: int) -> Tensor:
    """(B, S * S, count) indices of each point's nearest points in 3D, itself among them.

    A hole is no point's neighbour and has none. A point stands in itself for those that it lacks.
    """
    points = around_target(cloud).flatten(2)  # Centred, so that the squares below stay small
    is_valid = cloud.depth.flatten(1) > 0
    squares = torch.where(is_valid, points.square().sum(1), _FAR)
    with torch.autocast(points.device.type if points.is_cuda else "cpu", enabled=False):
        # The squared distance, less the query's own square, which changes no order
        distances = torch.baddbmm(squares[:, None], points.transpose(1, 2), points, alpha=-2)
    nearest, index = distances.topk(count, largest=False, sorted=False)
    itself = torch.arange(points.shape[-1], device=points.device)[:, None]
    return torch.where(is_valid[..., None] & (nearest < _FAR / 2), index, itself)
