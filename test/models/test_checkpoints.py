import dataclasses
import hashlib
import json
import os
import pickle

import pytest
import torch
from safetensors.torch import save_file
from seeded_models import TINY, saved, tiny

from multimodal_tracker import Tracker
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import ModelError
from multimodal_tracker.models import weights as finding
from multimodal_tracker.models.building import build_network
from multimodal_tracker.models.checkpoints import fill, read_tensors, renamed
from multimodal_tracker.models.registry import FAST, SAM2_TINY, SOURCES
from multimodal_tracker.models.weights import named_weights, published_weights

WHOLE = {"old.weight": torch.ones(2, 3), "old.bias": torch.zeros(2), "spare": torch.zeros(1)}
RENAMES = {r"^old\.": "", "^spare": None}


@pytest.fixture
def path(tmp_path):
    save_file(WHOLE, tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def load(path):
    layer = torch.nn.Linear(3, 2)
    fill(layer, renamed(read_tensors(named_weights(str(path)).path), RENAMES), path)
    return layer


def test_a_named_folder_or_file_is_found_and_hashed(path):
    expected = path, hashlib.sha256(path.read_bytes()).hexdigest(), None
    assert named_weights(str(path.parent)) == named_weights(str(path)) == expected


def test_a_folder_without_weights_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"no weights at .*model\.safetensors"):
        named_weights(str(tmp_path))


def test_a_download_must_have_the_published_hash(path, monkeypatch):
    monkeypatch.setattr(finding.hub, "try_to_load_from_cache", lambda *_, **__: str(path))
    with pytest.raises(ModelError, match="SHA-256 differs"):
        published_weights(FAST)
    honest = dataclasses.replace(SAM2_TINY, sha256=hashlib.sha256(path.read_bytes()).hexdigest())
    monkeypatch.setitem(
        SOURCES, FAST.base, dataclasses.replace(SOURCES[FAST.base], download=honest)
    )
    assert published_weights(FAST).path == path


def test_an_unreachable_hub_says_what_to_do(monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError("several\nlines")

    monkeypatch.setattr(finding.hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(finding.hub, "get_hf_file_metadata", unreachable)
    with pytest.raises(ModelError, match=r"^cannot download [^\n]*mmt prepare[^\n]*$"):
        published_weights(FAST)


def test_safetensors_bare_and_wrapped_state_dicts_load_alike(path):
    bare, wrapped = path.with_name("a.pth"), path.with_name("b.pth.tar")
    torch.save(WHOLE, bare)
    torch.save({"net": WHOLE, "epoch": 3}, wrapped)
    for each in path, bare, wrapped:
        assert load(each).weight.tolist() == [[1, 1, 1]] * 2


def test_the_old_format_loads_where_torch_reads_it_safely_and_is_named_elsewhere(tmp_path):
    torch.save({"net": WHOLE}, old := tmp_path / "old.pth", _use_new_zipfile_serialization=False)
    try:
        torch.load(old, weights_only=True)
    except pickle.UnpicklingError:
        with pytest.raises(ModelError, match=r"before PyTorch 1\.6.*save it again"):
            load(old)
    else:
        assert load(old).weight.tolist() == [[1, 1, 1]] * 2


def test_a_checkpoint_that_pickles_anything_else_is_refused_unexecuted(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"net": WHOLE, "settings": Payload()}, tmp_path / "bad.pth.tar")
    with pytest.raises(ModelError, match=r"refused unread: it pickles \w+\.mkdir"):
        load(tmp_path / "bad.pth.tar")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("tensors", "complaint"),
    [
        ({"old.weight": torch.ones(2, 3)}, "bias is missing"),
        ({**WHOLE, "extra": torch.ones(1)}, "extra is unknown"),
        ({**WHOLE, "old.bias": torch.ones(5)}, r"bias is \[5\], not \[2\]"),
    ],
)
def test_a_tensor_that_does_not_fit_is_named(path, tensors, complaint):
    save_file(tensors, path)
    with pytest.raises(ModelError, match=complaint):
        load(path)


@pytest.mark.parametrize("kept", [0, 10, -40])
def test_a_truncated_file_is_refused(path, kept):
    torch.save(WHOLE, pickled := path.with_name("model.pth.tar"))
    for each in path, pickled:
        each.write_bytes(each.read_bytes()[:kept])
        with pytest.raises(ModelError, match="is not a whole"):
            load(each)


def test_a_web_page_saved_in_place_of_a_download_is_refused(tmp_path):
    (tmp_path / "model.pth.tar").write_text("<!DOCTYPE html><title>Quota exceeded</title>")
    with pytest.raises(ModelError, match="is not a whole"):
        load(tmp_path / "model.pth.tar")


def test_our_weights_say_which_model_they_are(path):
    spec = tiny("prompttrack", templates=3, specific=False, trained_for=Modality.EVENT)
    weights = named_weights(saved(spec, path))
    assert weights.spec == spec
    wanted = build_network(spec, silent=False).state_dict()
    torch.testing.assert_close(build_network(spec, weights, seed=1).state_dict(), wanted)
    assert Tracker.load(weights=str(path), backend="eager").settings.model == "prompttrack"
    for settings, complaint in [
        ({"model": "stark"}, "holds prompttrack, not stark"),
        ({"modality": "thermal"}, "trained for event, not thermal"),
        ({"variant": "temporal_tokens=0"}, "temporal.first is unknown"),
    ]:
        with pytest.raises(ModelError, match=complaint):
            Tracker.load(weights=str(path), backend="eager", **settings)


def test_prompttrack_refuses_to_track_untrained(path):
    save_file(build_network(tiny("ostrack")).state_dict(), path)
    with pytest.raises(ModelError, match="means nothing until it is trained"):
        Tracker.load("prompttrack", weights=str(path), variant=TINY)


@pytest.mark.parametrize(
    ("description", "complaint"),
    [({"version": 2}, "format version 2.*upgrade"), ({"version": 1}, "damaged description")],
)
def test_a_description_that_cannot_be_read_is_named(path, description, complaint):
    save_file(WHOLE, path, {"multimodal_tracker": json.dumps(description)})
    with pytest.raises(ModelError, match=complaint):
        named_weights(str(path))
