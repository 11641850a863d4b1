"""The collages on which the shipped head is trained."""

import numpy as np
import pytest

from multimodal_tracker import Box
from multimodal_tracker.core.choices import Modality
from tools.prompt_data.collage import SIZE, collage
from tools.prompt_data.puppets import puppet, wardrobe


class Puppets:
    def backdrop(self, rng):
        return np.zeros((300, 400, 4), np.uint8)

    def kind(self, rng):
        return lambda: puppet(rng, wardrobe(rng))


@pytest.mark.parametrize("seed", range(6))
def test_a_collage_is_seeded_and_its_first_box_holds_something_nearer_than_the_scene(seed):
    (frames, boxes), (again, _) = (
        collage(Puppets(), np.random.default_rng(seed), 4, Modality.DEPTH) for _ in range(2)
    )
    assert np.array_equal(frames[-1].rgb, again[-1].rgb)
    box, depth = Box(*boxes[0]), frames[0].depth
    assert box.clipped(SIZE) == box
    inside = depth[box.slices(SIZE)]
    assert np.quantile(inside[inside > 0], 0.1) < 0.9 * np.median(depth[depth > 0])
