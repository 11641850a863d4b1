"""Each prompt against its paper's equations, written out the slow way."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from seeded_models import random_step, tiny

from multimodal_tracker import Box, Frame, Intrinsics
from multimodal_tracker.models.bases.mixformer import precise_roi_pool
from multimodal_tracker.models.building import build_network
from multimodal_tracker.models.overlap import generalised_iou, iou
from multimodal_tracker.models.prompts import clouds
from multimodal_tracker.models.prompts.geometry import GeometryPromptBlock, Graph
from multimodal_tracker.models.prompts.streams import PromptShape, SpatialPromptBlock
from multimodal_tracker.models.trees import concatenated, named_tensors
from multimodal_tracker.tracking.crops import cloud_of

seeds = st.integers(0, 2**31)
CAMERA = Intrinsics(90, 80, 33, 20)


def holed_cloud(seed, side=8):
    generator = torch.Generator().manual_seed(seed)
    depth, chance = torch.rand(2, 1, side, side, generator=generator)
    depth = torch.where(chance < torch.rand(1, generator=generator), 0, 1 + 3 * depth)
    return clouds.Cloud(depth, torch.tensor([[20.0, 25, -7, 12]]), torch.tensor([2.0]))


@given(st.integers(-20, 50), st.integers(-20, 40), st.sampled_from([1, 3]), seeds)
def test_a_pixel_back_projects_to_the_same_point_after_cropping(x, y, shrink, seed):
    depth = np.random.default_rng(seed).uniform(1, 5, (48, 64)).astype(np.float32)
    depth[::5, ::3] = np.nan
    region = Box(x, y, 10 * shrink, 10 * shrink)
    cloud = cloud_of(Frame(depth=depth, intrinsics=CAMERA), region, 10, 2.0)
    points = clouds.back_project(cloud)[0].permute(1, 2, 0).numpy()
    for row, column in np.ndindex(10, 10):
        u, v = x + shrink * column + shrink // 2, y + shrink * row + shrink // 2
        z = np.nan_to_num(depth[v, u]) if 0 <= u < 64 and 0 <= v < 48 else 0.0
        wanted = CAMERA.back_project(np.array([[u, v]]), np.array([z]))[0]
        assert points[row, column] == pytest.approx(wanted, abs=1e-4)


@given(seeds)
def test_a_flip_mirrors_every_point(seed):
    cloud = holed_cloud(seed)
    for points in clouds.back_project, clouds.around_target:
        wanted = points(cloud).flip(-1) * torch.tensor([-1, 1, 1])[:, None, None]
        torch.testing.assert_close(points(clouds.mirrored(cloud)), wanted)


@given(seeds)
def test_downsampling_takes_the_least_valid_depth_on_the_groups_own_ray(seed):
    cloud = holed_cloud(seed)
    small = clouds.downsampled(cloud, 4)
    for row, column in np.ndindex(2, 2):
        group = cloud.depth[0, 4 * row :, 4 * column :][:4, :4]
        assert small.depth[0, row, column] == min(group[group > 0], default=0)
    rays, small_rays = (
        clouds.back_project(each._replace(depth=torch.ones_like(each.depth)))
        for each in (cloud, small)
    )
    torch.testing.assert_close(small_rays, torch.nn.functional.avg_pool2d(rays, 4))


@given(seeds)
def test_neighbours_are_the_nearest_in_3d_and_never_holes(seed):
    cloud = holed_cloud(seed)
    points, is_valid = clouds.back_project(cloud)[0].flatten(1).T, cloud.depth.flatten() > 0
    for index, found in enumerate(clouds.nearest_neighbours(cloud, 5)[0]):
        distances = (points - points[index]).norm(dim=1)
        nearest = [int(at) for at in distances.argsort() if is_valid[at]][:5]
        assert set(found.tolist()) == (set(nearest) if is_valid[index] else {index})


def test_a_geometry_prompt_block_follows_equations_5_to_7():
    torch.manual_seed(0)
    block, (base, points) = GeometryPromptBlock(6, has_graph=True), torch.randn(2, 1, 7, 6)
    neighbours = torch.randint(7, (1, 7, 3))
    reduced, features = block.reduce_base(base[0]), block.reduce_points(points[0])
    fovea = torch.cat([(10 * image).softmax(0) * image for image in reduced.split([3, 4])])
    wanted = []
    for index, own in enumerate(features):
        edges = [torch.cat([features[at] - own, own]) for at in neighbours[0, index]]
        local = torch.nn.functional.leaky_relu(block.convolution.edge(torch.stack(edges)), 0.2)
        gated = block.convolution.confidence(local.amax(0)).sigmoid() * local.amax(0)
        wanted.append(block.expand(gated + fovea[index]))
    torch.testing.assert_close(
        block(base, points, Graph([3, 4], neighbours))[0], torch.stack(wanted)
    )


@pytest.mark.parametrize("specific", [True, False])
def test_a_spatial_prompt_block_follows_equations_5_to_10(specific):
    torch.manual_seed(0)
    block = SpatialPromptBlock(PromptShape(8, 8, 8, heads=1), specific)
    search, temporal = torch.randn(2, 9, 8), torch.randn(2, 4, 8)
    for stream, spg in enumerate([block.for_rgb, block.for_second]):
        query, own = spg.query(search[1 - stream]), temporal[stream]
        common = spg.merge((query @ spg.key(own).T / 8**0.5).softmax(1) @ spg.value(own))
        wanted = spg.mlp(query - common if specific else common)
        torch.testing.assert_close(block(search, temporal)[stream], wanted)


@pytest.mark.parametrize(
    "spec",
    [
        tiny("prompttrack"),
        tiny("prompttrack", temporal_tokens=0),
        tiny("prompttrack", spatial_every=0),
        tiny("3dpt-ostrack", templates=2),
        tiny("3dpt-ostrack", neighbours=0, points=False, origin="camera"),
    ],
)
def test_samples_of_a_batch_do_not_mix_and_every_prompt_is_used(spec):
    network = build_network(spec, silent=False)
    with torch.no_grad():  # The fusion starts on RGB alone.
        for parameter in network.prompts.parameters():
            parameter += 0.01 * torch.randn(parameter.shape, generator=torch.Generator())
    steps = [random_step(network, seed=seed) for seed in range(2)]
    if steps[0].is_first is not None:
        steps[0] = steps[0]._replace(is_first=torch.tensor([True]))
    together = network(concatenated(steps))
    apart = concatenated([network(step) for step in steps])
    torch.testing.assert_close(named_tensors(together), named_tensors(apart), atol=1e-5, rtol=1e-4)
    together.score_map.sum().backward()
    assert all(
        each.grad.any()
        for name, each in network.prompts.named_parameters()
        if "key.bias" not in name
    )


@given(seeds)
def test_precise_pooling_is_the_mean_of_the_interpolated_map(seed):
    generator = torch.Generator().manual_seed(seed)
    features = torch.rand(1, 2, 6, 6, generator=generator)
    first = 4 * torch.rand(2, generator=generator) - 1
    last = first + 0.5 + 4 * torch.rand(2, generator=generator)
    fine = first + (last - first) * (torch.arange(100)[:, None] + 0.5) / 100
    grid = torch.stack(torch.meshgrid(*fine.T, indexing="xy"), dim=-1)[None] / 2.5 - 1
    sampled = torch.nn.functional.grid_sample(features, grid, align_corners=True)
    wanted = torch.nn.functional.avg_pool2d(sampled, 50)
    pooled = precise_roi_pool(features, torch.cat([first, last])[None], 2)
    torch.testing.assert_close(pooled, wanted, atol=1e-3, rtol=0)


boxes = st.builds(Box, *[st.integers(0, 9)] * 2, *[st.integers(1, 9)] * 2)


@given(boxes, boxes)
def test_overlaps_agree_with_the_boxes_own(a, b):
    first, second = (torch.tensor(box.corners, dtype=torch.float32) for box in (a, b))
    assert float(iou(first, second)) == pytest.approx(a.iou(b), abs=1e-6)
    assert -1 < generalised_iou(first, second) <= iou(first, second) + 1e-6
    assert (generalised_iou(first, second) == 1) == (a == b)
