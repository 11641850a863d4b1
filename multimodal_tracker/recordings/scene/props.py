"""What stands in the warehouse. Each is built on the floor, around the origin."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from multimodal_tracker.recordings.scene.mesh import (
    Finish,
    Mesh,
    Triple,
    block,
    lathe,
    merged,
    placement,
)
from multimodal_tracker.recordings.scene.textures import Texture

BAY = 2.6
YELLOW = (0.95, 0.74, 0.1)
STEEL = Finish(Texture.PAINT, (0.2, 0.21, 0.23), 15.0)

_PALLET_HEIGHT = 0.14
_SHELVES = (0.0, 1.5, 2.9)
_CONTAINER_TINTS = ((0.13, 0.33, 0.66), (0.7, 0.16, 0.13), (0.2, 0.48, 0.36), (0.7, 0.72, 0.74))


def rack(rng: np.random.Generator, bays: int, posts: Triple, beams: Triple) -> Mesh:
    """Loaded shelves that run along +y."""
    post, beam = Finish(Texture.PAINT, posts, 14.8), Finish(Texture.PAINT, beams, 15.0)
    parts = []
    for y in np.arange(bays + 1) * BAY:
        parts += [block((x, y, 0), (0.09, 0.09, 4.2), post) for x in (-0.55, 0.55)]
        parts += [block((0, y, z), (1.1, 0.04, 0.05), post) for z in (0.3, 1.4, 2.8, 4.1)]
    for x, z in product((-0.55, 0.55), _SHELVES[1:]):
        parts.append(block((x, bays * BAY / 2, z - 0.12), (0.06, bays * BAY, 0.12), beam))
    for slot, z in product(range(2 * bays), _SHELVES):
        if rng.random() < 0.88:
            load = drums(rng) if rng.random() < 0.15 else cartons(rng, rng.uniform(0.6, 1.1))
            parts.append(load.moved(placement(0, (slot + 0.5) * BAY / 2, z)))
    return merged(parts)


def cartons(rng: np.random.Generator, height: float) -> Mesh:
    """A pallet of boxes or plastic crates, stacked to that height."""
    layers = math.ceil(height / 0.6)
    across = int(rng.integers(1, 3)) if layers < 3 else 2
    size = (1.1 / across, 0.55, height / layers)
    celsius = rng.uniform(16, 19.5)
    crated = layers < 3 and rng.random() < 0.2
    texture, colour = (
        (Texture.RIBBED, rng.choice(_CONTAINER_TINTS)) if crated else (Texture.CARTON, 1)
    )
    parts = list(_pallet())
    for column, y, layer in product(range(across), (-0.275, 0.275), range(layers)):
        tint = colour * rng.uniform(0.85, 1.12) * rng.uniform(0.99, 1.01, 3)
        finish = Finish(texture, tint, celsius + rng.normal(0, 0.35))
        x = (column + 0.5) * size[0] - 0.55
        base = (x, y + rng.uniform(-0.004, 0.004), _PALLET_HEIGHT + layer * size[2])
        parts.append(block(base, size, finish))
    return merged(parts)


def drums(rng: np.random.Generator) -> Mesh:
    """A pallet of four."""
    tint = tuple(rng.choice(_CONTAINER_TINTS))
    hoops = [
        (z + rise, 0.26 + bulge)
        for z in (0.02, 0.3, 0.58, 0.86)
        for rise, bulge in ((-0.02, 0), (0, 0.014), (0.02, 0))
    ]
    drum = lathe(hoops, Finish(Texture.PAINT, tint, rng.uniform(14, 20)))
    places = (placement(x, y, _PALLET_HEIGHT) for x, y in product((-0.28, 0.28), repeat=2))
    return merged([*_pallet(), *map(drum.moved, places)])


def cone() -> Mesh:
    orange = Finish(Texture.PAINT, (1.0, 0.36, 0.1))
    return merged(
        [
            block((0, 0, 0), (0.36, 0.36, 0.04), STEEL),
            lathe([(0.04, 0.14), (0.1, 0.13), (0.62, 0.032), (0.65, 0.026)], orange),
            lathe([(0.33, 0.09), (0.39, 0.079), (0.45, 0.068)], Finish(Texture.PAINT)),
        ]
    )


def forklift() -> Mesh:
    """Facing +x, with its motor still as warm as a person."""
    body = Finish(Texture.PAINT, YELLOW, 20.0)
    tyre = [(-0.11, 0.2), (-0.1, 0.3), (0.1, 0.3), (0.11, 0.2)]
    hub = [(-0.125, 0.12), (-0.12, 0.16), (0.12, 0.16), (0.125, 0.12)]
    wheel = merged([lathe(tyre, STEEL._replace(celsius=21.0)), lathe(hub, body)])
    parts = [
        block((0, 0, 0.2), (1.9, 1.0, 0.55), body),
        block((-0.65, 0, 0.75), (0.6, 1.0, 0.35), body._replace(celsius=28.0)),
        block((-0.1, 0, 0.75), (0.5, 0.5, 0.2), STEEL),
        block((-0.3, 0, 0.95), (0.1, 0.5, 0.5), STEEL),
        block((0.65, 0, 0.75), (0.25, 0.7, 0.4), STEEL),
        block((0.15, 0, 2.05), (1.35, 1.0, 0.06), STEEL),
        block((1.05, 0, 2.3), (0.1, 0.7, 0.1), STEEL),
        block((1.13, 0, 0.15), (0.06, 0.95, 0.45), Finish(Texture.HAZARD, YELLOW)),
    ]
    for side in (-1, 1):
        parts += [block((x, 0.46 * side, 0.75), (0.06, 0.06, 1.3), STEEL) for x in (-0.48, 0.78)]
        parts.append(block((1.05, 0.3 * side, 0.1), (0.1, 0.1, 2.2), STEEL))
        parts.append(block((1.65, 0.3 * side, 0.08), (1.1, 0.11, 0.04), STEEL))
        axles = (placement(x, 0.47 * side, 0.3, (math.pi / 2, 0, 0)) for x in (-0.55, 0.6))
        parts += map(wheel.moved, axles)
    return merged(parts)


def _pallet() -> Iterator[Mesh]:
    wood = Finish(Texture.WOOD, (0.74, 0.62, 0.45))
    yield block((0, 0, _PALLET_HEIGHT - 0.035), (1.16, 1.16, 0.035), wood)
    for x in (-0.52, 0.0, 0.52):
        yield block((x, 0, 0), (0.11, 1.14, _PALLET_HEIGHT - 0.035), wood)
