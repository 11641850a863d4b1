"""The GPU against single precision on the CPU. The weights are seeded, so no network is needed."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import toy_scene
from seeded_models import random_step, saved, tiny

from multimodal_tracker import Tracker
from multimodal_tracker.models.building import build_network
from multimodal_tracker.models.prompts.clouds import Cloud, nearest_neighbours
from multimodal_tracker.models.registry import MODELS
from multimodal_tracker.models.trees import mapped, named_tensors
from multimodal_tracker.runtime.cropping import resized
from multimodal_tracker.runtime.cuda_graph import CudaGraphRuntime
from multimodal_tracker.runtime.eager import EagerRuntime

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

CPU, CUDA = torch.device("cpu"), torch.device("cuda")
SPECS = {
    **MODELS,
    "fast-thermal": replace(MODELS["fast"], thermal_prompts=True),
    "3dpt-stark-resnet": replace(MODELS["3dpt-stark"], in_resnet=True),
}


@pytest.mark.parametrize("name", SPECS)
def test_a_cuda_graph_replays_each_new_step_as_the_cpu_computes_it(name):
    network = build_network(SPECS[name], silent=False)
    steps = [random_step(network, seed=seed) for seed in range(2)]
    wanted = [EagerRuntime(network, CPU).run(step) for step in steps]
    runtime = CudaGraphRuntime(network, random_step(network, seed=2), CUDA)
    for estimate, reference in zip([runtime.run(step) for step in steps], wanted, strict=True):
        for field, tensor in named_tensors(reference).items():
            # Random weights leave near ties, so the best cell may differ where the map does not.
            if field != "box" or reference.score_map is None:
                error = (getattr(estimate, field).cpu() - tensor).abs().mean()
                assert error < 0.02 * max(tensor.abs().mean(), 0.1), field


def test_neighbours_are_the_cpus():
    depth = 2 + torch.rand(1, 20, 20, generator=torch.Generator().manual_seed(0))
    cloud = Cloud(depth, torch.tensor([[60.0, 60, 9.5, 9.5]]), torch.tensor([2.5]))
    with torch.autocast("cuda", torch.float16):
        found = nearest_neighbours(mapped(lambda x: x.to(CUDA), cloud), 8).cpu()
    assert torch.equal(found.sort().values, nearest_neighbours(cloud, 8).sort().values)


@pytest.mark.parametrize("patch", [np.s_[:], np.s_[40:90, 30:120], np.s_[..., 0], np.s_[..., ::-1]])
def test_a_crop_is_the_cpus(patch):
    pixels = toy_scene.WALL[patch]
    assert (resized(pixels, 224, CUDA).cpu().int() - resized(pixels, 224, CPU)).abs().max() <= 2


@pytest.mark.parametrize(
    ("model", "modality"), [("prompttrack", "thermal"), ("3dpt-ostrack", "depth")]
)
def test_spawned_trackers_share_a_graph_but_no_state(tmp_path, model, modality):
    weights = saved(tiny(model), tmp_path / "model.safetensors")
    alone = Tracker.load(weights=weights, modality=modality, device="cuda")
    first, second = alone.spawn(), alone.spawn()
    for tracker, index in (alone, 0), (first, 0), (second, 9):
        tracker.start(toy_scene.frame(index), toy_scene.true_box(index))
    wanted = [alone.update(toy_scene.frame(index)).box for index in range(1, 5)]
    for index, box in enumerate(wanted, 1):
        second.update(toy_scene.frame(9))
        assert first.update(toy_scene.frame(index)).box == box
