import math
from dataclasses import replace

import numpy as np
import pytest
import torch
import toy_scene
from hypothesis import given
from hypothesis import strategies as st
from seeded_models import tiny

from multimodal_tracker.core.errors import InputError
from multimodal_tracker.models.building import build_network
from multimodal_tracker.models.prompts.clouds import back_project
from multimodal_tracker.recordings.settings import WantedModality
from multimodal_tracker.training import losses
from multimodal_tracker.training.box_task import BoxTask
from multimodal_tracker.training.clips import Clips, labelled_recordings
from multimodal_tracker.training.options import MachineSettings
from multimodal_tracker.training.recipe import BUILT_IN, Recipe, read_recipe
from multimodal_tracker.training.task import Sources

seeds = st.integers(0, 2**31)


@pytest.fixture(scope="module")
def clips(discs):
    return Clips(labelled_recordings([discs], WantedModality.DEPTH), interval=4, preload=True)


@pytest.fixture(scope="module")
def task(discs):
    network = build_network(tiny("3dpt-ostrack", search_size=64))
    recipe = Recipe(modality="depth", interval=4, centre_jitter=1, scale_jitter=0.1)
    recordings = labelled_recordings([discs], recipe.modality)
    return BoxTask(
        network, recipe, Sources(recordings, [], None, MachineSettings(preload=True), discs)
    )


@given(seed=seeds)
def test_jitter_and_flips_keep_the_box_the_picture_and_the_points_together(task, seed):
    crops, corners = task.sample(np.random.default_rng(seed), 1).search
    is_disc = crops.cloud.depth[0] == toy_scene.DISC_DEPTH
    rows, columns = is_disc.nonzero().T
    around = torch.stack([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
    assert (64 * corners[0] - around).abs().max() < 1.6
    red, green, _ = crops.pixels[0, 0][is_disc].float().median(0).values
    assert red > 3 * green
    x, y, _ = back_project(crops.cloud)[0][:, is_disc]
    assert (float(x.max() - x.min()), float(y.mean())) == pytest.approx((0.39, 0), abs=0.05)
    assert float(crops.cloud.distance) == pytest.approx(toy_scene.DISC_DEPTH, rel=0.1)


@given(seed=seeds)
def test_a_clip_is_in_time_order_within_the_interval(clips, seed):
    stamps = [each.frame.stamp for each in clips.draw(np.random.default_rng(seed), 3)]
    assert stamps == sorted(stamps)
    assert stamps[-1] - stamps[0] < 4.5 / toy_scene.FPS


@given(st.floats(0.1, 16), st.floats(0.1, 16))
def test_the_radius_is_the_least_of_cornernets_three(w, h):
    def root(a, b, c):
        return (b + math.sqrt(b * b - 4 * a * c)) / 2

    o = 0.7
    roots = [
        root(1, w + h, w * h * (1 - o) / (1 + o)),
        root(4, 2 * (w + h), (1 - o) * w * h),
        root(4 * o, -2 * o * (w + h), (o - 1) * w * h),
    ]
    assert float(losses._radius(*torch.tensor([w, h]))) == pytest.approx(min(roots), abs=1e-4)


@given(seeds)
def test_each_loss_is_least_at_the_truth(seed):
    first, size = 0.1 + 0.3 * torch.rand(2, 1, 2, generator=torch.Generator().manual_seed(seed))
    corners = torch.cat([first, first + size], dim=1)
    exact = losses.box_losses(torch.cat([first + size / 2, size], dim=1), corners)
    assert [float(x) for x in exact.values()] == pytest.approx([0, 0, 1], abs=1e-5)
    heat = losses.heat_map(corners, 16)
    assert (heat == 1).sum() == 1
    peak = (heat == 1).float().clamp(1e-4, 1 - 1e-4)
    assert losses.focal_loss(peak, corners) < 1e-3 < losses.focal_loss(peak.roll(1), corners)


def test_the_papers_recipes_hold_the_papers_values():
    recipes = {name: read_recipe(name)[0] for name in BUILT_IN}
    ours = recipes["prompttrack"]
    assert (ours.steps, ours.base_rate, ours.prompt_rate) == (20 * 40_000 / 16, 4e-5, 4e-6)
    assert [ours.searches_at(ours.steps // 2 + offset) for offset in (-1, 0)] == [1, 2]
    assert (ours.interval, ours.random_prompts, ours.cosine) == (400, True, False)
    ours = recipes["3dpt-ostrack"]
    assert (ours.epochs, ours.epoch_samples, ours.batch, ours.prompt_rate) == (35, 60_000, 64, 2e-4)
    assert recipes["3dpt-mixformer"].prompt_rate == 5e-5


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_recipe_reads_alike_however_it_was_saved(tmp_path, encoding):
    text = "model: 'stark'  # mine\nbase_rate: 1E-3\nflip: No\nepoch_samples: 1_000\nvariant:\n"
    (tmp_path / "mine.yaml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    wanted = replace(Recipe(), model="stark", base_rate=1e-3, flip=False, epoch_samples=1000)
    assert read_recipe(str(tmp_path / "mine.yaml"))[0] == wanted


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("epochs: 1\nepochs: 2", "epochs is given 2 times"),
        ("epoch: 1", "no setting 'epoch'"),
        ("base_rate: 0,001", "base_rate must be a number"),
        ("base_rate: nan", "must be from 0 to 1"),
        ("batch: [1, 2]", "must be `name: value`"),
        ("version: 2", "its version is 2"),
        ("model: prompttrack", "needs a second stream"),
        ("", "holds no `name: value`"),
    ],
)
def test_a_wrong_recipe_is_named(tmp_path, text, complaint):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=complaint):
        read_recipe(str(tmp_path / "mine.yaml"))
