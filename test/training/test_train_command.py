"""`mmt train` on tiny models."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import toy_scene
from safetensors.torch import load_file
from seeded_models import TINY, saved, tiny
from tensorboardX.proto.event_pb2 import Event

from multimodal_tracker import Tracker
from multimodal_tracker.cli.main import main
from multimodal_tracker.models.building import build_network
from multimodal_tracker.models.registry import FAST
from multimodal_tracker.models.weights import named_weights, published_weights
from multimodal_tracker.recordings.bag_writer import write_bag
from multimodal_tracker.recordings.opening import open_recording
from multimodal_tracker.recordings.settings import RecordingSettings
from multimodal_tracker.training.loop import Training

SHORT = "epochs=2,two_frame_epochs=1,epoch_samples=12,batch=4,base_rate=1e-3,prompt_rate=1e-3"


@pytest.fixture
def base(tmp_path):
    return saved(tiny("ostrack"), tmp_path / "base.safetensors")


def arguments(recipe, data, out, weights, *more):
    common = ["--set", SHORT, "--variant", TINY, "--device", "cpu", "--workers", 0]
    return [
        *map(
            str,
            ["train", recipe, "--data", data, "--out", out, "--weights", weights, *common, *more],
        )
    ]


def train(*given):
    with pytest.raises(SystemExit) as stop:
        main(arguments(*given))
    return stop.value.code


def logged(out, tag):
    """TensorBoard's records are a length and its checksum, an event, and its checksum."""
    values = []
    for path in sorted((out / "log").iterdir()):
        rest = path.read_bytes()
        while rest:
            end = 12 + int.from_bytes(rest[:8], "little")
            event, rest = Event.FromString(rest[12:end]), rest[end + 4 :]
            values += [x.simple_value for x in event.summary.value if x.tag == tag]
    return values


def test_a_base_learns_from_nothing_and_its_weights_alone_load_it(discs, tmp_path):
    longer = "epochs=2,epoch_samples=480,batch=8,centre_jitter=2,base_rate=2e-3"
    given = "--set", longer, "--validation", discs / "back", "--preload"
    given += "--variant", TINY.replace("head_width=16", "head_width=64")
    assert train("small-ostrack", discs / "out", tmp_path, "", *given) == 0
    overlaps = logged(tmp_path, "train/iou")
    assert sum(overlaps[-10:]) / 10 > sum(overlaps[:10]) / 10 + 0.3
    assert max(logged(tmp_path, "validation/success")) > 40
    tracker = Tracker.load(weights=str(tmp_path), backend="eager")
    tracker.start(toy_scene.frame(0), toy_scene.true_box(0))
    assert tracker.update(toy_scene.frame(2)).box.iou(toy_scene.true_box(2)) > 0.5


def test_3dpt_trains_every_prompt_and_leaves_the_base_bit_identical(discs, tmp_path, base):
    assert train("3dpt-ostrack", discs, tmp_path / "run", base) == 0
    before, after = load_file(base), load_file(tmp_path / "run" / "model.safetensors")
    assert all(torch.equal(after.pop(name), tensor) for name, tensor in before.items())
    assert all(name.startswith("prompts.") and x.any() for name, x in after.items())
    assert named_weights(str(tmp_path / "run")).spec.trained_for == "depth"


def test_an_interrupted_run_resumes_to_the_same_weights(discs, tmp_path, base, monkeypatch):
    assert train("prompttrack", discs, tmp_path / "whole", base) == 0
    learn = Training._learn

    def interrupted(self, *given):
        if self.remaining.start == 5:
            raise KeyboardInterrupt
        return learn(self, *given)

    with monkeypatch.context() as patch:
        patch.setattr(Training, "_learn", interrupted)
        assert train("prompttrack", discs, tmp_path / "cut", base, "--save-every", 2) != 0
    assert train("prompttrack", discs, tmp_path / "cut", base, "--workers", 1) == 0
    whole, cut = (tmp_path / name / "model.safetensors" for name in ("whole", "cut"))
    assert whole.read_bytes() == cut.read_bytes()


def test_two_ranks_have_the_losses_of_one(discs, tmp_path, base):
    assert train("prompttrack", discs, tmp_path / "one", base) == 0
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    local = ["--master-addr", "127.0.0.1", "--master-port", str(20000 + os.getpid() % 9999)]
    command = ["-m", "multimodal_tracker.cli.main"]
    given = arguments("prompttrack", discs, tmp_path / "two", base)
    subprocess.run([*torchrun, *local, *command, *given], check=True, timeout=300)
    one, two = (logged(tmp_path / name, "train/loss") for name in ("one", "two"))
    assert len(one) == 6
    assert two == pytest.approx(one, rel=1e-3)


@pytest.mark.parametrize("recipe", ["3dpt-mixformer", "3dpt-stark"])
def test_the_corner_head_bases_train_on_a_bag(discs, tmp_path, recipe):
    recording = open_recording(discs / "back", RecordingSettings(modality="depth"))
    write_bag(recording, tmp_path / "bag")
    once = "from_scratch=true,epochs=1,epoch_samples=2,batch=2"
    small = "search_size=64,template_size=32"
    assert train(recipe, tmp_path / "bag", tmp_path, "", "--set", once, "--variant", small) == 0
    assert logged(tmp_path, "train/gradient_norm")[0] > 0


@pytest.mark.parametrize(("modality", "part"), [("thermal", "streams"), ("depth", "geometry")])
def test_the_default_models_head_is_tuned_and_then_used(discs, tmp_path, modality, part):
    once = "--set", "epochs=1,epoch_samples=8,batch=8,interval=2,weight_decay=0", "--variant", ""
    given = "--modality", modality, "--validation", discs / "back"
    assert train("tune", discs / "back", tmp_path, "", *once, *given) == 0
    assert logged(tmp_path, "validation/success")[0] > 75
    shipped = build_network(FAST, published_weights(FAST)).state_dict()
    tuned = load_file(tmp_path / "model.safetensors")
    changed = {name.split(".")[2] for name in tuned if not torch.equal(tuned[name], shipped[name])}
    assert changed & {"streams", "geometry", "judge"} == {part, "judge"}
    assert all(torch.equal(x, tuned[name]) for name, x in shipped.items() if "prompts." not in name)
    tracker = Tracker.load(weights=str(tmp_path), modality=modality, backend="eager")
    assert "no prompts" not in tracker.description
    tracker.start(toy_scene.frame(0), toy_scene.true_box(0))
    assert tracker.update(toy_scene.frame(1)).box.iou(toy_scene.true_box(1)) > 0.75


def test_earlier_weights_and_other_runs_are_never_replaced(discs, tmp_path, base, capsys):
    out = tmp_path / "run"
    assert train("3dpt-ostrack", discs, out, base) == 0
    kept = (out / "model.safetensors").read_bytes()
    assert train("3dpt-ostrack", discs, out, base, "--set", "seed=1") == 1
    assert "another run, whose seed was 0, not 1" in capsys.readouterr().err
    assert train("3dpt-ostrack", discs / "out", out, base) == 1
    assert "whose data was 2 recordings" in capsys.readouterr().err
    Path(out, "checkpoint.pt").unlink()
    assert train("3dpt-ostrack", discs, out, base) == 1
    assert (out / "model.safetensors").read_bytes() == kept


def test_data_without_truth_is_named(tmp_path, base, capsys):
    assert train("3dpt-ostrack", tmp_path, tmp_path / "run", base) == 1
    assert "holds no recording with true boxes" in capsys.readouterr().err
