"""The room: an open floor around the origin, a tall stack on it, and aisles towards +y."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from multimodal_tracker.recordings.scene import props
from multimodal_tracker.recordings.scene.mesh import (
    Finish,
    Mesh,
    Triple,
    block,
    lathe,
    merged,
    panel,
    placement,
)
from multimodal_tracker.recordings.scene.textures import Texture

_SIDE, _FRONT, _BACK, _HEIGHT = 9.0, -7.5, 15.0, 5.6
_PAINTS = ((0.12, 0.3, 0.62), (0.1, 0.42, 0.45), (0.3, 0.36, 0.44), (0.16, 0.42, 0.26))
_BEAM_PAINTS = ((0.95, 0.42, 0.1), (0.8, 0.2, 0.14), props.YELLOW)

# Rows of x, y, z and power. Two strong lamps give the open floor clear shadows.
KEY_LAMPS = np.array([(-3.2, -4.6, 4.7, 2.6), (2.3, 1.5, 4.7, 1.9)])
_FILL = [(4.6, -4.6), (-4.6, 1.5), *product((-4.6, 0.0, 4.6), (7.5, 12.5))]
LAMPS = np.vstack([KEY_LAMPS, [(x, y, 4.7, 0.9) for x, y in _FILL]])


def build_warehouse(rng: np.random.Generator, has_stack: bool) -> Mesh:
    paint = tuple(rng.choice(_PAINTS))
    return merged(
        [*_shell(rng, paint), *_ceiling(), *_markings(), *_contents(rng, paint, has_stack)]
    )


def _shell(rng: np.random.Generator, paint: Triple) -> Iterator[Mesh]:
    floor = Finish(Texture.CONCRETE, rng.uniform(0.48, 0.56) * np.array([1, 1.03, 1.08]), 16.0)
    brick = Finish(Texture.BRICK, rng.uniform(0.8, 0.84, 3), 15.5)
    cladding = Finish(Texture.RIBBED, (0.74, 0.78, 0.82), 15.0)
    window = Finish(Texture.WINDOW, (0.3, 0.44, 0.72), 13.0, glow=0.7)
    yield panel((-_SIDE, _FRONT, 0), (2 * _SIDE, 0, 0), (0, _BACK - _FRONT, 0), floor)
    corners = [(-_SIDE, _FRONT), (-_SIDE, _BACK), (_SIDE, _BACK), (_SIDE, _FRONT)]
    for (x, y), (next_x, next_y) in zip(corners, corners[1:] + corners[:1], strict=True):
        length, heading = math.hypot(next_x - x, next_y - y), math.atan2(next_y - y, next_x - x)
        wall = [
            panel((0, 0, 0), (length, 0, 0), (0, 0, 1), brick._replace(tint=paint)),
            panel((0, 0, 1), (length, 0, 0), (0, 0, 1.8), brick),
            panel((0, 0, 2.8), (length, 0, 0), (0, 0, _HEIGHT - 2.8), cladding),
        ]
        for start in np.arange(0, length, 4.5):
            wall.append(panel((start + 0.8, -0.03, 3.7), (2.9, 0, 0), (0, 0, 1.1), window))
            wall.append(block((start, -0.1, 0), (0.25, 0.2, _HEIGHT), Finish(Texture.PAINT, paint)))
        yield merged(wall).moved(placement(x, y, 0, (0, 0, heading)))
    yield block((0, _BACK - 0.15, 0), (3.5, 0.2, 3.3), Finish(Texture.HAZARD, props.YELLOW))
    door = Finish(Texture.RIBBED, (0.72, 0.75, 0.78), 13.0)
    yield panel((1.5, _BACK - 0.27, 0), (0, 0, 3.05), (-3, 0, 0), door)


def _ceiling() -> Iterator[Mesh]:
    roof = Finish(Texture.RIBBED, (0.62, 0.64, 0.68))
    yield panel((-_SIDE, _BACK, _HEIGHT), (2 * _SIDE, 0, 0), (0, _FRONT - _BACK, 0), roof)
    for y in np.arange(_FRONT + 4.5, _BACK, 4.5):
        yield block((0, y, _HEIGHT - 0.35), (2 * _SIDE, 0.2, 0.35), props.STEEL)
    shade = lathe([(0.1, 0.34), (0.3, 0.16), (0.4, 0.03), (0.9, 0.02)], props.STEEL)
    bulb = Finish(Texture.PAINT, (1.0, 0.95, 0.82), 27.0, glow=12)
    lamp = merged([shade, lathe([(0.01, 0.18), (0.05, 0.28), (0.1, 0.3)], bulb)])
    for position in LAMPS[:, :3]:
        yield lamp.moved(placement(*position))


def _markings() -> Iterator[Mesh]:
    line = Finish(Texture.PAINT, (0.85, 0.68, 0.16), 15.4)
    for x in (-4.3, 4.2):
        yield panel((x, _FRONT, 0.002), (0.1, 0, 0), (0, 6 - _FRONT, 0), line)
    for x in (-1.2, 1.1):
        yield panel((x, 6.1, 0.002), (0.1, 0, 0), (0, _BACK - 6.1, 0), line)


def _contents(rng: np.random.Generator, paint: Triple, has_stack: bool) -> Iterator[Mesh]:
    def put(mesh: Mesh, x: float, y: float, heading: float = 0.0) -> Mesh:
        dx, dy, turn = rng.uniform(-0.2, 0.2, 3)
        return mesh.moved(placement(x + dx, y + dy, 0, (0, 0, heading + turn)))

    beams = tuple(rng.choice(_BEAM_PAINTS))
    for side in (-1, 1):
        yield props.rack(rng, 3, paint, beams).moved(placement(side * rng.uniform(2.1, 2.5), 6.6))
        yield props.rack(rng, 5, paint, beams).moved(placement(side * rng.uniform(7, 7.8), 1.0))
    if has_stack:  # The occluder: everyone's path goes around it.
        hazard = Finish(Texture.HAZARD, props.YELLOW)
        bay = panel((-0.8, -0.8, 0.002), (1.6, 0, 0), (0, 1.6, 0), hazard)
        yield put(merged([bay, props.cartons(rng, rng.uniform(1.9, 2.1))]), 0, 0)
    side = rng.choice((-1, 1))
    yield put(props.forklift(), 5.6 * side, 2.6, -math.pi / 2 - 0.25 * side)
    yield put(props.drums(rng), -5.3 * side, 2.2)
    yield put(props.cartons(rng, rng.uniform(0.7, 1.5)), -5.4 * side, 0.2)
    yield put(props.cartons(rng, rng.uniform(0.7, 1.5)), 4.8 * side, 8.5)
    for x, y in ((4.4 * side, -0.6), (-4.3 * side, 3.0), (-4.4 * side, 7.0)):
        yield put(props.cone(), x, y)
