"""The head on SAM 2.1, and the geometry around it."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from multimodal_tracker.models.bases.sam2 import glimpses
from multimodal_tracker.models.bases.sam2.extents import corners_of, fence
from multimodal_tracker.models.bases.sam2.head import MASKS, VIEWS, Evidence, Head
from multimodal_tracker.models.prompts.clouds import blank_cloud
from multimodal_tracker.models.registry import FAST
from multimodal_tracker.models.trees import concatenated
from multimodal_tracker.models.weights import SHIPPED, named_weights

SIDE = 56
cell_boxes = st.tuples(*[st.integers(6, 20)] * 2, *[st.integers(30, 48)] * 2)


def logits_of(cells):
    left, top, right, bottom = cells
    logits = torch.full((1, SIDE, SIDE), -10.0)
    logits[:, top:bottom, left:right] = 10
    return logits


def evidence(seed, side=SIDE):
    generator = torch.Generator().manual_seed(seed)

    def noise(*shape):
        return torch.rand(1, *shape, generator=generator)

    return Evidence(
        noise((side // 4) ** 2, 256),
        8 * noise(MASKS, side, side) - 7,
        noise(MASKS),
        noise(),
        noise(4, side, side),
        torch.tensor([[0.3, 0.3, 0.6, 0.7]]),
        noise(VIEWS, glimpses.CHANNELS, glimpses.SIDE, glimpses.SIDE),
        blank_cloud(1, side)._replace(depth=1 + noise(side, side)),
    )


PROMPTED = replace(FAST, thermal_prompts=True)


def seeded(spec=PROMPTED):
    torch.manual_seed(0)
    head = Head(spec)
    torch.nn.init.normal_(head.answers.weight, std=0.1)
    return head


@given(cell_boxes)
def test_a_mask_and_a_fence_agree_with_their_box(cells):
    corners = torch.tensor([cells]) / SIDE
    torch.testing.assert_close(corners_of(logits_of(cells)), corners)
    assert torch.equal(fence(corners, 1, SIDE) == 0, logits_of(cells) > 0)


@given(cell_boxes, cell_boxes)
def test_a_glimpses_outline_moves_with_the_box(then, now):
    before, after = torch.tensor([[then], [now]]) / SIDE
    glimpse = glimpses.glimpse_of(torch.zeros(1, 4, SIDE, SIDE), logits_of(then), before)
    outline = glimpses.outlines_at(glimpse[:, None], after, SIDE)[:, 0]
    torch.testing.assert_close(corners_of(outline - 0.5), after, atol=0.04, rtol=0)


@pytest.mark.parametrize(
    "colours", [[(0.9, 0.1, 0.2), (0.2, 0.1, 0.9), (0, 1, 0)], [[1], [0], [0.5]]]
)
def test_likeness_tells_the_targets_colour_from_its_surroundings_and_from_a_new_one(colours):
    own, other, new = torch.tensor(colours, dtype=torch.float32)[..., None, None]
    mask = torch.zeros(glimpses.SIDE, glimpses.SIDE)
    mask[:8] = 1
    seen = mask * own + (1 - mask) * other
    picture = torch.cat([own, other, new], dim=2)[None]
    shares = glimpses.likeness(picture, seen[None, None], mask[None, None])[0, :, 0]
    torch.testing.assert_close(shares, torch.eye(3)[:2], atol=0.05, rtol=0)


@pytest.mark.parametrize("side", [56, 112])
def test_one_head_fits_both_crops_and_samples_do_not_mix(side):
    head, samples = seeded(), [evidence(seed, side) for seed in range(2)]
    apart = concatenated([head(each) for each in samples])
    torch.testing.assert_close(head(concatenated(samples)), apart, atol=1e-3, rtol=1e-3)


def test_prompts_speak_only_when_their_stream_is_there():
    both, bare = evidence(0), seeded(replace(FAST, thermal_prompts=False, depth_prompts=False))
    no_depth = both._replace(cloud=blank_cloud(1, SIDE))
    no_thermal = both._replace(picture=both.picture * torch.tensor([1, 1, 1, 0]).view(4, 1, 1))
    neither = no_thermal._replace(cloud=no_depth.cloud)
    torch.testing.assert_close(seeded()(neither), bare(both))
    for one in no_depth, no_thermal:
        assert not torch.allclose(seeded()(one).centres, bare(both).centres, atol=1e-3)


def test_the_shipped_weights_are_small_and_say_which_model_they_are():
    (path,) = SHIPPED.glob("*.safetensors")
    assert path.stat().st_size < 2e6
    assert named_weights(str(path)).spec.name == "fast"
