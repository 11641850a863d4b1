"""Triangle meshes, and the three shapes that everything in the scene is made of."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.camera import transform_points
from multimodal_tracker.recordings.scene.textures import TILE_METRES, Texture

Triple = tuple[float, float, float]

# Light is computed at the vertices, so their spacing sets how sharp a shadow can be.
_SPACING = 0.22
_LATHE_SIDES = 14


class Finish(NamedTuple):
    """How a surface looks: `tint` multiplies the texture, and `glow` is light of its own."""

    texture: Texture
    tint: Triple | Array = (1.0, 1.0, 1.0)
    celsius: float = 16.0
    glow: float = 0.0


class Mesh(NamedTuple):
    """Triangles (T, 3) of vertex indices; every other field has a row for each vertex."""

    triangles: Array
    points: Array
    normals: Array
    uv: Array
    texture: Array
    tint: Array
    celsius: Array
    glow: Array

    def moved(self, pose: Array) -> Mesh:
        return self._replace(
            points=transform_points(pose, self.points), normals=self.normals @ pose[:3, :3].T
        )


def placement(x: float = 0, y: float = 0, z: float = 0, turn: Triple = (0, 0, 0)) -> Array:
    """The 4x4 pose that rotates by the rotation vector `turn`, then shifts."""
    pose = np.eye(4)
    pose[:3, :3] = cv2.Rodrigues(np.array(turn, np.float64))[0]
    pose[:3, 3] = x, y, z
    return pose


def merged(meshes: Iterable[Mesh]) -> Mesh:
    parts, count = [], 0
    for mesh in meshes:
        parts.append(mesh._replace(triangles=mesh.triangles + count))
        count += len(mesh.points)
    return Mesh(*map(np.concatenate, zip(*parts, strict=True)))


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None])


def panel(corner: Triple, across: Triple, up: Triple, finish: Finish) -> Mesh:
    """A rectangle, lit on the side from which `across` points right and `up` points up."""
    sides = np.array([across, up])
    lengths = np.linalg.norm(sides, axis=1)
    columns, rows = np.ceil(lengths / _SPACING).astype(int)
    shares = np.indices((columns + 1, rows + 1)).T / (columns, rows)
    uv = shares * lengths / TILE_METRES.get(finish.texture, lengths)
    normal = sides[0, [1, 2, 0]] * sides[1, [2, 0, 1]] - sides[0, [2, 0, 1]] * sides[1, [1, 2, 0]]
    points = shares @ sides + corner
    return _sheet(points, np.full(points.shape, normal / lengths.prod()), uv, finish)


def block(base: Triple, size: Triple, finish: Finish) -> Mesh:
    """An upright box, with the middle of its underside at `base`."""
    w, d, h = size
    x, y, z = base[0] - w / 2, base[1] - d / 2, base[2]
    return merged(
        [
            panel((x, y, z), (w, 0, 0), (0, 0, h), finish),
            panel((x + w, y, z), (0, d, 0), (0, 0, h), finish),
            panel((x + w, y + d, z), (-w, 0, 0), (0, 0, h), finish),
            panel((x, y + d, z), (0, -d, 0), (0, 0, h), finish),
            panel((x, y, z + h), (w, 0, 0), (0, d, 0), finish),
            panel((x, y + d, z), (w, 0, 0), (0, -d, 0), finish),
        ]
    )


def lathe(rings: Sequence[Sequence[float]], finish: Finish) -> Mesh:
    """A smooth, closed solid about z, from rising rings of (z, radius) or (z, radius x, radius y).

    The middle of the texture faces +x.
    """
    profile = np.array([(ring[0], ring[1], ring[-1]) for ring in rings])
    caps = profile[[0, -1]] * (1, 1e-3, 1e-3)
    z, radius_x, radius_y = np.vstack([caps[0], profile, caps[1]]).T[..., None]
    u, z = np.broadcast_arrays(np.linspace(0, 1, _LATHE_SIDES + 1), z)
    points = np.dstack([-radius_x * np.cos(math.tau * u), -radius_y * np.sin(math.tau * u), z])
    normals = unit(np.cross(np.gradient(points, axis=1), np.gradient(points, axis=0)))
    return _sheet(points, normals, np.dstack([u, (z - z.min()) / np.ptp(z)]), finish)


def _sheet(points: Array, normals: Array, uv: Array, finish: Finish) -> Mesh:
    """The mesh over a grid of (rows, columns) vertices."""
    rows, columns = points.shape[:2]
    cells = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return Mesh(
        (cells + np.array([0, 1, columns, 1, columns + 1, columns])).reshape(-1, 3),
        points.reshape(-1, 3),
        normals.reshape(-1, 3),
        uv.reshape(-1, 2),
        *(np.array([value]).repeat(rows * columns, axis=0) for value in finish),
    )
