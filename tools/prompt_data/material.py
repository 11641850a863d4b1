"""What collages are made of. No piece is in both the training and the validation material."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from multimodal_tracker.core.arrays import Array
from tools.prompt_data import m3svd
from tools.prompt_data.cutouts import load_poses, trimmed
from tools.prompt_data.puppets import puppet, wardrobe

_CLIP_ART = "usr/share/openclipart/png"
_SUBJECTS = ("animals", "containers", "electronics", "food", "people", "tools", "transportation")
_PHOTOS = "usr/lib/python3/dist-packages/skimage/data"
# Those that scikit-image marks as CC0 or in the public domain
_PHOTO_NAMES = {
    "train": "astronaut.png brick.png camera.png chelsea.png grass.png ihc.png rocket.jpg",
    "validation": "coffee.png gravel.png",
}
_ART_SIDE = 128
_MOST_ART_BYTES = 150_000
_LEAST_FILL = 0.3

Kind = Callable[[], list[Array]]


class Material:
    """`packages` is where Debian's openclipart-png and python3-skimage are unpacked."""

    def __init__(self, footage: Path, packages: Path, cutouts: Path, split: str) -> None:
        self._scenes = [
            [np.dstack([frame.rgb, frame.thermal]) for frame in islice(scene.frames(), 0, None, 40)]
            for name, scene in m3svd.scenes(footage).items()
            if m3svd.split_of(name) == split
        ]
        for name in _PHOTO_NAMES[split].split():
            photo = np.array(Image.open(packages / _PHOTOS / name).convert("RGB"))
            self._scenes.append([np.dstack([photo, cv2.blur(photo[..., 2], (5, 5)) // 2])])
        self._people = [load_poses(path) for path in sorted((cutouts / split).iterdir())]
        paths = sorted(
            x for each in _SUBJECTS for x in (packages / _CLIP_ART / each).rglob("*.png")
        )
        own = [x for n, x in enumerate(paths) if (n % 6 == 0) == (split == "validation")]
        self._art = [art for art in map(_clip_art, own) if art is not None]

    def backdrop(self, rng: np.random.Generator) -> Array:
        """(H, W, 4) of RGB and warmth."""
        scene = self._scenes[rng.integers(len(self._scenes))]
        return scene[rng.integers(len(scene))]

    def kind(self, rng: np.random.Generator) -> Kind:
        """Makes things that look alike, as the players of one team do."""
        chance = rng.random()
        if chance < 0.45:
            return self._person(rng)
        if chance < 0.72:
            cloths = wardrobe(rng)
            return lambda: puppet(rng, cloths)
        art = self._textured(rng, self._art[rng.integers(len(self._art))])
        return lambda: [art]

    def _person(self, rng: np.random.Generator) -> Kind:
        """The footage has few outfits, so coats and trousers are dyed."""
        dyes = rng.uniform(0, 170, (2, 1)) * rng.random((2, 3)) ** rng.uniform(0.2, 2)
        dyes *= rng.random((2, 1)) < 0.65
        usual = rng.integers(len(self._people))

        def dyed(pose: Array) -> Array:
            heights = np.linspace(0, 1, len(pose))
            shares = [(0.13, 0.18, 0.5, 0.55), (0.5, 0.55, 0.9, 0.95)]
            dye = np.column_stack([np.interp(heights, at, (0, 1, 1, 0)) for at in shares]) @ dyes
            colours = pose[..., :3] + dye[:, None] * (0.6 + pose[..., :3] / 120)
            return np.dstack([colours.clip(0, 255).astype(np.uint8), pose[..., 3:]])

        def make() -> list[Array]:
            who = usual if rng.random() < 0.5 else rng.integers(len(self._people))
            return [dyed(pose) for pose in self._people[who]]

        return make

    def _textured(self, rng: np.random.Generator, art: Array) -> Array:
        """Flat drawings get a photograph's grain, and its warmth."""
        photo = self.backdrop(rng)
        y, x = (rng.integers(room) for room in np.subtract(photo.shape[:2], art.shape[:2]))
        patch = photo[y : y + art.shape[0], x : x + art.shape[1]]
        share = rng.uniform(0.2, 0.8)
        colours = cv2.addWeighted(art[..., :3], 1 - share, patch[..., :3], share, 0)
        warmth = cv2.addWeighted(patch[..., 3], 0.4, art[..., 0], 0.3, rng.uniform(0, 120))
        return trimmed(np.dstack([colours, warmth, art[..., 3]]))


def _clip_art(path: Path) -> Array | None:
    """RGBA, unless the drawing is huge or wiry."""
    if path.stat().st_size > _MOST_ART_BYTES or max((image := Image.open(path)).size) > 1500:
        return None
    image = image.convert("RGBA")
    image.thumbnail((_ART_SIDE, _ART_SIDE))
    art = np.array(image)
    return art if min(image.size) > 24 and (art[..., 3] > 200).mean() > _LEAST_FILL else None
