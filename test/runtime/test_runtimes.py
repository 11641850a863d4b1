"""The CPU's fast paths against eager PyTorch in single precision, and how one is chosen."""

import os
from dataclasses import replace

import numpy as np
import pytest
import torch
import toy_scene
from seeded_models import random_step, saved, tiny

from multimodal_tracker import Tracker, TrackerError
from multimodal_tracker.core.settings import TrackerSettings
from multimodal_tracker.models.building import build_network
from multimodal_tracker.models.registry import ACCURATE, FAST, MODELS
from multimodal_tracker.models.trees import named_tensors
from multimodal_tracker.models.weights import Weights, published_weights
from multimodal_tracker.runtime import choosing
from multimodal_tracker.runtime.cropping import resized
from multimodal_tracker.runtime.eager import EagerRuntime
from multimodal_tracker.runtime.engine import load_engine

CPU = torch.device("cpu")
slow = pytest.mark.skipif(
    not os.environ.get("MMT_TEST_EVERY_EXPORT"), reason="slow: set MMT_TEST_EVERY_EXPORT=1"
)


@pytest.fixture(scope="module")
def eager():
    return load_engine(TrackerSettings("fast", "depth", device="cpu", backend="eager"))


@pytest.fixture(scope="module")
def steps(eager):
    """The steps of a real run, with the reference's answers: a click, a box, and some memory."""
    recorded = []

    class Recorder:
        device = CPU

        def run(self, step):
            recorded.append((step, eager.runtime.run(step)))
            return recorded[-1][1]

    tracker = Tracker(replace(eager, runtime=Recorder()))
    tracker.start(toy_scene.frame(0, depth=None), toy_scene.true_box(0).center)
    for index in 1, 2, 3:
        tracker.update(toy_scene.frame(index))
    return recorded


def assert_near(estimate, reference):
    """Close enough for few bits: the same mask, and the same confidence."""
    mask, wanted = estimate.mask > 0, reference.mask > 0
    assert (mask & wanted).sum() / (mask | wanted).sum() > 0.97
    assert float(estimate.quality) == pytest.approx(float(reference.quality), abs=0.02)
    torch.testing.assert_close(estimate.corners, reference.corners, atol=0.015, rtol=0)
    assert all(each.isfinite().all() for each in estimate)


@pytest.mark.parametrize("backend", ["onnx-int8", "cuda-graph"])
def test_few_bits_keep_the_mask(steps, backend):
    if backend == "cuda-graph" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    runtime = load_engine(TrackerSettings("fast", backend=backend)).runtime
    for step, reference in steps:
        assert_near(runtime.run(step), reference)


def test_half_precision_keeps_the_mask(steps):
    step, reference = steps[-1]
    assert_near(build_network(FAST, published_weights(FAST)).halved()(step), reference)


@pytest.mark.parametrize(
    "spec",
    [
        pytest.param(tiny("prompttrack"), id="tiny-prompttrack"),
        pytest.param(tiny("3dpt-ostrack", elimination=True), id="tiny-3dpt"),
        *(pytest.param(spec, id=name, marks=slow) for name, spec in MODELS.items()),
    ],
)
def test_onnx_runtime_equals_eager(spec, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    weights = saved(spec, tmp_path / "model.safetensors")
    runtime = load_engine(TrackerSettings(weights=weights, backend="onnx")).runtime
    network = build_network(spec, silent=False)
    step = random_step(network)
    wanted = named_tensors(EagerRuntime(network, CPU).run(step))
    torch.testing.assert_close(named_tensors(runtime.run(step)), wanted, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("name", ["accurate", "prompttrack", "3dpt-mixformer", "3dpt-stark"])
def test_a_step_reads_no_value_back_and_makes_no_tensor_on_the_host(name):
    """Either would break a CUDA graph's capture; both fail on the meta device too."""
    spec = MODELS[name]
    with torch.device("meta"):
        network = build_network(spec).halved()
        step = network.blank_step(spec, 1 + spec.pairs_streams)
    results = named_tensors(network(step)).values()
    assert {(each.device.type, each.dtype) for each in results} == {("meta", torch.float32)}


def test_two_streams_in_one_step_track_as_one_at_a_time_does(eager):
    """A GPU reads both streams at once."""

    def boxes(backend):
        settings = replace(eager.settings, modality="thermal", backend=backend)
        tracker = Tracker(replace(eager, settings=settings))
        tracker.start(toy_scene.frame(0), toy_scene.true_box(0))
        frames = [toy_scene.frame(1), toy_scene.frame(2, rgb=None), toy_scene.frame(3)]
        return [tracker.update(frame).box for frame in frames]

    assert np.allclose(boxes("cuda-graph"), boxes("eager"), atol=0.01)


def test_views_of_any_layout_give_the_same_crop():
    wanted = resized(toy_scene.WALL, 64, CPU)
    read_only = np.frombuffer(toy_scene.WALL.tobytes(), np.uint8).reshape(toy_scene.WALL.shape)
    for view in read_only, toy_scene.WALL[..., ::-1].copy()[..., ::-1]:
        assert torch.equal(resized(view, 64, CPU), wanted)


def test_an_export_is_never_reused_for_other_weights_shapes_or_bits(tmp_path):
    onnx = pytest.importorskip("multimodal_tracker.runtime.onnx")
    cases = [(FAST, "a", True), (FAST, "b", True), (ACCURATE, "a", True), (FAST, "a", False)]
    paths = {onnx.cache_path(spec, Weights(tmp_path, sha), int8) for spec, sha, int8 in cases}
    assert len(paths) == 4


def test_auto_without_a_gpu_or_onnx_runtime_is_fast_and_eager(monkeypatch, caplog):
    monkeypatch.setattr(choosing, "find_spec", lambda _: None)
    settings = load_engine(TrackerSettings(device="cpu")).settings
    assert (settings.model, settings.backend) == ("fast", "eager")
    assert "pip install onnxruntime" in caplog.text


@pytest.mark.parametrize(("backend", "provider"), [("onnx-cuda", "CUDA"), ("tensorrt", "Tensorrt")])
def test_a_gpu_provider_that_is_missing_or_falls_back_is_an_error(monkeypatch, backend, provider):
    onnxruntime = pytest.importorskip("onnxruntime")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    with pytest.raises(TrackerError, match="needs onnxruntime-gpu"):
        Tracker.load("fast", backend=backend)

    class FallenBack:
        def __init__(self, *_):
            self.get_providers = lambda: ["CPUExecutionProvider"]

    wanted = f"{provider}ExecutionProvider"
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [wanted])
    monkeypatch.setattr(onnxruntime, "InferenceSession", FallenBack)
    monkeypatch.setattr("multimodal_tracker.runtime.export.export", lambda *_, **__: None)
    with pytest.raises(TrackerError, match=f"{wanted} did not start"):
        Tracker.load("fast", backend=backend)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"model": "quick"}, "model must be one of auto, fast, accurate"),
        ({"model": "ostrack"}, r"ostrack needs weights: .*github\.com/botaoye/OSTrack"),
        ({"model": "prompttrack"}, "needs weights: .*mmt train"),
        ({"device": "gpu"}, "device must be"),
        ({"device": "cuda:63"}, "there is no cuda:63"),
        ({"device": "cpu", "backend": "cuda-graph"}, "runs on cuda"),
        ({"backend": "jit"}, "backend must be one of"),
        ({"threads": -1}, "threads must be from 0"),
        ({"variant": "templates"}, "must be written as name=value"),
        ({"variant": "template=1"}, "there is no setting 'template'"),
        ({"variant": "templates=two"}, "templates must be a whole number"),
        ({"variant": "search_size=256"}, "must be a multiple of 224"),
    ],
)
def test_a_wrong_setting_is_named(settings, complaint):
    with pytest.raises(TrackerError, match=complaint):
        Tracker.load(**settings)
