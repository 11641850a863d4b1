"""Our OSTrack, MixFormer and STARK against the official code's outputs, from official files."""

import json
import sys
import types
from pathlib import Path

import pytest
import torch
from models.reference import seeded

from multimodal_tracker.models.bases.boxes import Crops
from multimodal_tracker.models.building import build_network
from multimodal_tracker.models.registry import MODELS
from multimodal_tracker.models.weights import Weights

REFERENCE = Path(__file__).parent / "reference"
FILES = {
    "ostrack": "ostrack_256",
    "ostrack-ce": "ostrack_256_ce",
    "mixformer": "mixformer_cvt_online",
    "stark": "stark_st50",
}


def trainer_object(patch, module, name, **state):
    """An instance of a class that lives where the official trainers' does, while `patch` holds."""
    parts = ["lib", "train", "admin", module]
    for dotted in (".".join(parts[:count]) for count in range(1, 5)):
        patch.setitem(sys.modules, dotted, sys.modules.get(dotted) or types.ModuleType(dotted))
    kind = type(name, (), {"__module__": dotted})
    setattr(sys.modules[dotted], name, kind)
    instance = kind()
    vars(instance).update(state)
    return instance


def save_as_the_trainers_do(tensors, path):
    with pytest.MonkeyPatch.context() as patch:
        env = trainer_object(patch, "local", "EnvironmentSettings", workspace_dir="/home")
        loss = trainer_object(patch, "stats", "AverageMeter", history=[0.5], avg=0.5)
        rate = trainer_object(patch, "stats", "StatValue", history=[1e-4])
        state = {
            "epoch": 300,
            "net": tensors,
            "net_info": None,
            "optimizer": {"state": {}, "param_groups": [{"lr": 1e-4, "betas": (0.9, 0.999)}]},
            "stats": {"train": {"Loss/total": loss, "LearningRate/group0": rate}},
            "settings": trainer_object(patch, "settings", "Settings", env=env, use_gpu=True),
        }
        torch.save(state, path)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    """Gives a base's reference and its seeded checkpoint, which is made once."""
    folder = tmp_path_factory.mktemp("official")

    def find(name):
        reference = json.loads((REFERENCE / f"{FILES[name]}.json").read_text())
        path = folder / f"{MODELS[name].base}.pth.tar"
        if not path.exists():
            shapes = reference["tensors"].items()
            tensors = {key: torch.from_numpy(seeded.weight(key, tuple(x))) for key, x in shapes}
            save_as_the_trainers_do(tensors, path)
        return reference, Weights(path, "")

    yield find
    for path in folder.iterdir():
        path.unlink()


def step_of(network, reference, streams=1):
    def pixels(name):
        image = torch.from_numpy(seeded.image(name, reference["inputs"][name]))
        return (image.permute(0, 2, 3, 1) * network.deviation + network.mean)[:, None]

    step = network.blank_step(network.spec, streams)
    templates = torch.cat([pixels(name) for name in reference["inputs"] if name != "search"])
    inside = step.search.inside
    if inside is not None:
        inside = inside - torch.tensor([0, 0, reference["search_padding_right_px"], 0])

    def filled(blank, rgb, inside):
        both = torch.cat([rgb, 255 * torch.rand_like(rgb)], dim=1)[:, :streams]
        cloud = blank.cloud and blank.cloud._replace(depth=1 + torch.rand_like(blank.cloud.depth))
        return Crops(both, inside, cloud)

    return step._replace(
        templates=filled(step.templates, templates, step.templates.inside),
        search=filled(step.search, pixels("search"), inside),
    )


def outputs_of(network, reference, streams=1):
    """The network's answers, under the reference's names."""
    seen = {}
    network.head.register_forward_hook(lambda _, __, output: seen.update(head=output))
    if "score_box_xyxy" in reference:
        box = torch.tensor([reference["score_box_xyxy"]])
        network.score_branch.register_forward_pre_hook(lambda _, given: (*given[:2], box))
    with torch.inference_mode():
        estimate = network(step_of(network, reference, streams))
        if estimate.score_map is None:
            return {"box_cxcywh": estimate.box, "score_logit": estimate.score.logit()}
        maps = seen["head"]
        return {
            "box_cxcywh": network.head.best(maps, windowed=False)[0],
            "score_map": maps.score,
            "size_map": maps.size.transpose(1, 2),
            "offset_map": maps.offset.transpose(1, 2),
        }


def assert_official(outputs, reference):
    assert outputs.keys() == reference["outputs"].keys()
    for name, wanted in reference["outputs"].items():
        torch.testing.assert_close(outputs[name].flatten(), torch.tensor(wanted), atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", FILES)
def test_a_base_computes_what_the_official_code_does(checkpoint, name):
    reference, weights = checkpoint(name)
    assert_official(outputs_of(build_network(MODELS[name], weights), reference), reference)


@pytest.mark.parametrize(
    ("base", "model", "variant"),
    [
        ("ostrack-ce", "3dpt-ostrack", {"elimination": "true"}),
        ("mixformer", "3dpt-mixformer", {}),
        ("stark", "3dpt-stark", {}),
        ("stark", "3dpt-stark", {"in_resnet": "true"}),
        ("ostrack", "prompttrack", {"templates": "1", "temporal_tokens": "0"}),
    ],
)
def test_untrained_prompts_leave_the_base_as_it_is(checkpoint, base, model, variant):
    reference, weights = checkpoint(base)
    network = build_network(MODELS[model].varied(variant), weights)
    streams = 1 + network.spec.pairs_streams
    assert_official(outputs_of(network, reference, streams), reference)
