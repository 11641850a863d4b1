"""One moment of the scene, as ideal cameras would see it."""

from __future__ import annotations

from functools import cached_property

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Box, Size
from multimodal_tracker.core.camera import Intrinsics, transform_points
from multimodal_tracker.recordings.scene.lighting import (
    lamp_light,
    lit_in_the_open,
    lit_with_shadows,
)
from multimodal_tracker.recordings.scene.mesh import Mesh, merged
from multimodal_tracker.recordings.scene.rays import Caster, Hits, rays_from
from multimodal_tracker.recordings.scene.textures import Atlas
from multimodal_tracker.recordings.scene.warehouse import KEY_LAMPS, LAMPS, build_warehouse

_BATCH = 16384  # rays: few enough to stay in the CPU's cache
_EDGE_CONTRAST = 0.1
_FLOOR_STEP = 3  # shadows and reflections on the floor are soft, so every third pixel will do
_LEAST_SHOWN = 0.2
_UP = np.array([0, 0, 1], np.float32)


class Room:
    """What never moves, and so is lit only once."""

    def __init__(self, rng: np.random.Generator, has_stack: bool) -> None:
        self.mesh = build_warehouse(rng, has_stack)
        self.caster = Caster(self.mesh)
        self.atlas = Atlas(rng)
        light = lit_with_shadows(self.mesh, self.caster, LAMPS, rng)
        self.vertices = _vertex_table(self.mesh, light)


class View:
    """The room and its people, target first, from one camera pose."""

    def __init__(
        self, room: Room, people: list[Mesh], pose: Array, camera: Intrinsics, size: Size
    ) -> None:
        self._room, self._pose, self._camera, self._size = room, pose, camera, size
        self._target = people[0]
        self._people = merged(people)
        self._caster = Caster(self._people)

    def render(self) -> tuple[Array, Array]:
        """(H, W, 4) of colour, where 1 is white, and degrees Celsius; and (H, W) of depth."""
        width, height = self._size
        rays = self._rays(np.arange(width), np.arange(height)[:, None])
        image, depth = self._trace(rays.reshape(-1, 6))
        image, depth = image.reshape(height, width, 4), depth.reshape(height, width)
        on_floor = rays[..., 2] + depth * rays[..., 5] < 0.004
        image = self._antialiased(image)
        gain, reflection = self._floor_effects()
        cv2.copyTo(image * gain + reflection, on_floor.view(np.uint8), image)
        return image, depth

    def target(self, whole: bool = False) -> tuple[Box, Array] | None:
        """The box of the target's visible pixels and the mean of their points; None if hidden.

        A `whole` box takes in the hidden parts too, unless hardly any of the target shows.
        """
        outline = self._camera.project(
            transform_points(np.linalg.inv(self._pose), self._target.points)
        )
        around = Box.from_corners(*outline.min(axis=0), *outline.max(axis=0) + 1)
        v, u = np.mgrid[around.slices(self._size)].reshape(2, -1)
        rays = self._rays(u, v)
        hits = self._caster.cast(rays)
        seen = hits.reach < self._room.caster.cast(rays).reach
        seen &= hits.triangle < len(self._target.triangles)
        boxed = Caster(self._target).blocks(rays) if whole else seen
        if seen.sum() <= _LEAST_SHOWN * boxed.sum():
            return None
        pixels = np.column_stack([u, v])
        box = Box.from_corners(*pixels[boxed].min(axis=0), *pixels[boxed].max(axis=0) + 1)
        return box, self._camera.back_project(pixels[seen], hits.reach[seen]).mean(axis=0)

    @cached_property
    def _vertices(self) -> Array:
        light = lit_in_the_open(self._people, LAMPS, self._pose[:3, 3])
        return _vertex_table(self._people, light)

    def _rays(self, u: Array, v: Array) -> Array:
        """Through those pixels, scaled so that a ray's reach is its depth."""
        camera = self._camera
        x = ((u - camera.cx) / camera.fx).astype(np.float32)
        y = ((v - camera.cy) / camera.fy).astype(np.float32)
        rays = np.empty((*np.broadcast_shapes(x.shape, y.shape), 6), np.float32)
        for axis, (right, down, forward, origin) in enumerate(self._pose[:3].tolist()):
            rays[..., axis], rays[..., 3 + axis] = origin, x * right + (y * down + forward)
        return rays

    def _trace(self, rays: Array) -> tuple[Array, Array]:
        """What each ray sees (N, 4), and its reach (N,)."""
        seen, reach = np.empty((len(rays), 4), np.float32), np.empty(len(rays), np.float32)
        for start in range(0, len(rays), _BATCH):
            batch = np.s_[start : start + _BATCH]
            seen[batch], reach[batch] = self._trace_batch(rays[batch])
        return seen, reach

    def _trace_batch(self, rays: Array) -> tuple[Array, Array]:
        room = self._room.caster.cast(rays)
        seen = self._shade(self._room.mesh, self._room.vertices, rays, room)
        met = np.flatnonzero(self._caster.blocks(rays))
        if len(met):
            people = self._caster.cast(rays[met])
            nearer = people.reach < room.reach[met]
            shaded = self._shade(self._people, self._vertices, rays[met], people)
            seen[met[nearer]], room.reach[met[nearer]] = shaded[nearer], people.reach[nearer]
        return seen, room.reach

    def _shade(self, mesh: Mesh, vertices: Array, rays: Array, hits: Hits) -> Array:
        # The odd ray slips between two triangles: clipping gives it some surface's colour.
        corners = mesh.triangles.take(hits.triangle, axis=0, mode="clip")
        b, c = hits.barycentric.T
        weights = np.column_stack([1 - b - c, b, c])
        values = np.einsum("nk,nkc->nc", weights, vertices.take(corners, axis=0))
        facing = np.abs(np.einsum("ij,ij->i", hits.normal, rays[:, 3:]))
        footprint = hits.reach / (self._camera.fx * (facing + 0.01) ** 0.7)
        texture = mesh.texture.take(corners[:, 0])
        return values[:, :4] * self._room.atlas.sample(texture, values[:, 4:], footprint)

    def _antialiased(self, image: Array) -> Array:
        """Blend in the pixels' corners, which are traced only where there is an edge."""
        square, mean = np.ones((2, 2), np.uint8), np.full((2, 2), 0.25)
        corners = cv2.filter2D(image, -1, mean)  # each pixel's top-left corner
        grey = cv2.cvtColor(image, cv2.COLOR_RGBA2GRAY)
        v, u = np.nonzero(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, square) > _EDGE_CONTRAST)
        corners[v, u], _ = self._trace(self._rays(u - 0.5, v - 0.5))
        return cv2.addWeighted(image, 0.4, cv2.filter2D(corners, -1, mean, anchor=(0, 0)), 0.6, 0)

    def _floor_effects(self) -> tuple[Array, Array]:
        """People's shadows and the floor's sheen, as a gain and an offset, each (H, W, 4)."""
        u, v = (_coarse_centres(side) for side in self._size)
        rays = self._rays(u, v[:, None])
        downward = rays[..., 5] < -0.06
        eye, directions = self._pose[:3, 3], rays[downward, 3:]
        points = eye + directions * ((0.005 - eye[2]) / directions[:, 2:])
        shadow = 0.3 * self._caster.blocks(rays_from(points, _UP), 0.7)
        for lamp in KEY_LAMPS:
            blocked = self._caster.blocks(rays_from(points, lamp[:3] - points))
            shadow[blocked] += np.sqrt(2.5 * lamp_light(points[blocked], _UP, lamp))
        sheen = (0.1 + 0.45 * (1 + directions[:, 2:]).clip(0) ** 5) * (1, 1, 1, 0.5)
        mirrored, _ = self._trace(rays_from(points, directions * (1, 1, -1)))
        gain, offset = np.zeros((2, *downward.shape, 4), np.float32)
        gain += 1
        gain[downward] = (1 - sheen) * (1 - np.outer(shadow.clip(0, 0.6), (1, 1, 0.92, 0)))
        offset[downward] = sheen * mirrored
        return self._spread(gain, 0.7), self._spread(offset, 1.5)

    def _spread(self, coarse: Array, blur: float) -> Array:
        return cv2.resize(cv2.GaussianBlur(coarse, (0, 0), blur), self._size)


def _coarse_centres(pixels: int) -> Array:
    count = pixels // _FLOOR_STEP
    return (np.arange(count) + 0.5) * pixels / count - 0.5


def _vertex_table(mesh: Mesh, light: Array) -> Array:
    return np.column_stack([light, mesh.uv]).astype(np.float32)
