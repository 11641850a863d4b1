"""Jointed figures, which bend and swing further than anyone in the real footage."""

from __future__ import annotations

import math

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from tools.prompt_data.cutouts import trimmed

_SIDE, _POSES = 160, 24
_SKIN = np.array([225, 170, 140])
# Each bone's parent (-1: the hips), its length and width in pixels, its angle at rest, how freely
# it swings, and its cloth: 0 shirt, 1 shorts, 2 sleeves, 3 leggings, 4 skin.
_BONES = np.array(
    [
        (-1, 30, 19, math.pi, 0.25, 0),
        (0, 11, 13, 0, 0.2, 4),
        *[(-1, 25, 11, 0.1, 0.8, 1), (2, 27, 7, 0, 0.7, 3)],
        *[(-1, 25, 11, -0.1, 0.8, 1), (4, 27, 7, 0, 0.7, 3)],
        *[(0, 19, 7, 2.8, 1.3, 2), (6, 18, 5, 0, 1.0, 4)],
        *[(0, 19, 7, -2.8, 1.3, 2), (8, 18, 5, 0, 1.0, 4)],
    ]
)


def wardrobe(rng: np.random.Generator) -> Array:
    """(5, 4): the colour and warmth of each cloth."""
    cloths = rng.uniform(0, 1, (5, 1)) * rng.uniform(60, 255, (5, 3)).clip(0, rng.uniform(90, 400))
    cloths[4] = _SKIN * rng.uniform(0.4, 1.05)
    cloths[2:4] = cloths[[rng.choice([0, 4]), rng.choice([1, 4])]]
    return np.column_stack([cloths, [*rng.uniform(90, 220, 4), 235]])


def puppet(rng: np.random.Generator, cloths: Array) -> list[Array]:
    build, vigour = rng.uniform(0.8, 1.35), rng.uniform(0.25, 1.2)
    phases, rates = rng.uniform(0, math.tau, len(_BONES)), rng.uniform(0.15, 0.5, len(_BONES))
    folds = cv2.resize(rng.uniform(0.7, 1.2, (24, 24)).astype(np.float32), (_SIDE, _SIDE))
    poses = []
    for moment in range(_POSES):
        pose = np.zeros((_SIDE, _SIDE, 5), np.uint8)
        colours, opacity = np.zeros((_SIDE, _SIDE, 4), np.uint8), pose[..., 4].copy()
        ends, angles = {-1: np.full(2, _SIDE / 2)}, {-1: 0.0}
        for bone, (parent, length, width, rest, swing, cloth) in enumerate(_BONES):
            bend = vigour * swing * math.sin(phases[bone] + rates[bone] * moment)
            angle = angles[bone] = angles[parent] + rest + bend
            ends[bone] = ends[parent] + length * np.array([math.sin(angle), math.cos(angle)])
            line = [ends[each].astype(int).tolist() for each in (parent, bone)]
            cv2.line(colours, *line, cloths[int(cloth)].tolist(), round(build * width) + 2)
            cv2.line(opacity, *line, 255, round(build * width), cv2.LINE_AA)
        roundness = cv2.GaussianBlur(opacity, (0, 0), 2.5) / np.float32(255)
        pose[..., :4] = (colours * (folds * (0.3 + 0.75 * roundness))[..., None]).clip(0, 255)
        pose[..., 4] = opacity
        poses.append(trimmed(pose))
    return poses
