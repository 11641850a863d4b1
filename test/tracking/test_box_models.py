"""The papers' tracking loop, around a network that reads the answer off its crop."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
import toy_scene
from hypothesis import given
from hypothesis import strategies as st
from seeded_models import saved, tiny
from toy_scene import frame, true_box

from multimodal_tracker import Box, Frame, Tracker, TrackerError
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.settings import TrackerSettings
from multimodal_tracker.drawing.debug_image import draw_debug_image
from multimodal_tracker.models.bases.boxes import BoxEstimate
from multimodal_tracker.models.registry import MIXFORMER, MODELS, OSTRACK, STARK
from multimodal_tracker.runtime.engine import Engine
from multimodal_tracker.tracking.crops import crops_of, square_region
from multimodal_tracker.tracking.templates import OnlineTemplate


class FindsTheDisc:
    device = torch.device("cpu")

    def __init__(self):
        self.steps = []

    def run(self, step):
        self.steps.append(step)
        red = step.search.pixels[0, 0, ..., 0].numpy()
        box = Box(*(value / len(red) for value in cv2.boundingRect((red > 185).view(np.uint8))))
        tokens = None if step.tokens is None else step.tokens + 1
        return BoxEstimate(torch.tensor([[*box.center, *box[2:]]]), torch.ones(1), tokens=tokens)


def started(model, modality="rgb"):
    runtime = FindsTheDisc()
    tracker = Tracker(Engine(MODELS[model], runtime, "", TrackerSettings(model, modality)))
    tracker.start(frame(0), true_box(0))
    return tracker, runtime.steps


@pytest.mark.parametrize("model", ["ostrack", "mixformer", "stark", "3dpt-stark", "prompttrack"])
def test_the_networks_box_lands_on_the_image_and_in_3d(model):
    tracker, _ = started(model, "depth")
    for index in range(1, 6):
        track = tracker.update(frame(index))
        assert np.allclose(track.box, true_box(index), atol=1.3)
    assert track.position[2] == pytest.approx(toy_scene.DISC_DEPTH, abs=0.01)
    assert track.box3d.extent[2] < 0.05


def test_prompttrack_carries_its_tokens_and_gathers_templates():
    tracker, steps = started("prompttrack", "thermal")
    for index in range(1, 5):
        tracker.update(frame(index))
    assert [bool(step.is_first) for step in steps] == [True, False, False, False]
    assert [float(step.tokens.mean()) for step in steps] == [0, 1, 2, 3]
    assert [len(step.templates.pixels.unique(dim=0)) for step in steps] == [1, 2, 3, 4]
    assert steps[-1].search.pixels[0, 1, 128, 128].min() > 240  # The disc is warm.


def test_3dpt_keeps_its_first_template_and_follows_the_targets_depth():
    tracker, steps = started("3dpt-mixformer", "depth")
    for index in range(1, 4):
        tracker.update(frame(index))
    assert torch.equal(steps[0].templates.pixels, steps[-1].templates.pixels)
    assert float(steps[-1].search.cloud.distance) == pytest.approx(toy_scene.DISC_DEPTH)
    tracker.update(frame(4, depth=None))
    assert not steps[-1].search.cloud.depth.any()


def test_without_an_image_it_coasts_is_lost_and_goes_on():
    tracker, _ = started("ostrack")
    tracks = [tracker.update(Frame(stamp=index / 10)) for index in range(1, 8)]
    assert [track.status for track in tracks] == ["coasting"] * 5 + ["lost"] * 2
    larger = Frame(cv2.resize(frame(1).rgb, None, fx=2, fy=2))
    assert tracker.update(larger).box.iou(Box(*(2 * x for x in true_box(1)))) > 0.9


def test_a_box_never_shrinks_away_or_leaves_the_image():
    tracker, _ = started("ostrack")
    for index in range(1, 9):
        box = tracker.update(frame(index, visible=False)).box
        assert box == box.clipped(frame(0).size)
        assert min(box.w, box.h) >= 10


def test_a_point_is_refused():
    with pytest.raises(TrackerError, match="starts from a box"):
        started("stark")[0].start(frame(0), (50, 90))


@given(st.builds(Box, st.floats(0, 200), st.floats(0, 150), st.floats(8, 90), st.floats(8, 90)))
def test_a_crop_is_the_padded_and_resized_square(box):
    region, margin = square_region(box, 4), 400
    padded = np.pad(toy_scene.WALL, [(margin, margin)] * 2 + [(0, 0)])
    square = padded[margin + region.y :, margin + region.x :][: region.h, : region.w]
    crop = crops_of(Frame(toy_scene.WALL), region, 64, OSTRACK, Modality.RGB, None).pixels[0, 0]
    assert np.abs(crop.numpy().astype(int) - cv2.resize(square, (64, 64)))[1:-1, 1:-1].max() <= 3


@pytest.mark.parametrize(
    ("spec", "online"), [(MIXFORMER, [[1], [], [9]]), (STARK, [[3], [3], [9]])]
)
def test_online_templates_are_renewed_as_each_base_does(spec, online):
    memory, drawn = OnlineTemplate(replace(spec, update_interval=3)), []
    for step, score in enumerate([1, 0.9, 0.7, 0.6, 0.4, 0.5, 0.2, 0.6, 0.1, 0.8]):
        memory.add(step, score)
        drawn.append(memory.draw())
    assert drawn[2] == [0]
    assert drawn[3::3] == [[0, *later] for later in online]


def test_the_temporal_tokens_attention_is_drawn_over_the_search_region(tmp_path):
    weights = saved(tiny("prompttrack"), tmp_path / "model.safetensors")
    tracker = Tracker.load(weights=weights, modality="thermal", backend="eager", attention=True)
    tracker.start(frame(0), true_box(0))
    track = tracker.update(frame(1))
    assert (track.attention.shape, track.attention.max()) == ((8, 8), 1)
    shown, plain = (
        draw_debug_image(frame(1), each, Modality.RGB)
        for each in (track, replace(track, attention=None))
    )
    is_changed = (shown != plain).any(axis=2)
    assert is_changed[track.search_region.slices(frame(1).size)].sum() == is_changed.sum() > 1000
