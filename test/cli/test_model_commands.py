import json

import pytest
from seeded_models import saved, tiny

from multimodal_tracker.cli.main import main
from multimodal_tracker.models.registry import MODELS


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(arguments))
    return stop.value.code, *capsys.readouterr()


def test_info_counts_the_model(capsys):
    code, out, _ = run(capsys, "info", "fast", "--json")
    facts = json.loads(out)
    assert (code, facts["trainable"]) == (0, pytest.approx(0.38e6, rel=0.02))
    assert facts["parameters"] == pytest.approx(39.3e6, rel=0.01)
    assert facts["gmacs"] == pytest.approx(6.2, rel=0.05)


@pytest.mark.parametrize(
    ("model", "fact", "papers", "tolerance"),
    [
        ("prompttrack", "parameters", 159.4e6, 0.01),
        ("prompttrack", "gmacs", 104.8, 0.01),
        ("3dpt-ostrack", "trainable", 1.1e6, 0.15),
        ("3dpt-mixformer", "trainable", 1.1e6, 0.15),
        ("3dpt-stark", "trainable", 1.1e6, 0.15),
    ],
)
def test_info_counts_what_the_papers_do(capsys, model, fact, papers, tolerance):
    _, out, _ = run(capsys, "info", model, "--json")
    assert json.loads(out)[fact] == pytest.approx(papers, rel=tolerance)


def test_export_writes_a_graph_with_named_ports_and_keeps_an_earlier_file(capsys, tmp_path):
    onnx = pytest.importorskip("onnx")
    weights, out = saved(tiny("ostrack", depth=1), tmp_path / "w.safetensors"), tmp_path / "m.onnx"
    code, listed, _ = run(capsys, "export", "--weights", weights, "--out", str(out), "--int8")
    graph = onnx.load(out).graph
    ports = [each.name for each in (*graph.input, *graph.output)]
    assert (code, ports) == (0, [line.split(":")[0] for line in listed.splitlines()[:-1]])
    assert "MatMulInteger" in {node.op_type for node in graph.node}
    assert "exists" in run(capsys, "export", "--weights", weights, "--out", str(out))[2]


def test_info_lists_every_model(capsys):
    _, out, _ = run(capsys, "info")
    assert [line.split(":")[0] for line in out.splitlines()] == list(MODELS)


def test_prepare_says_what_is_ready(capsys):
    code, out, _ = run(capsys, "prepare", "--device", "cpu")
    assert code == 0
    assert out.startswith("fast is ready on cpu")


def test_prepare_names_missing_weights_in_one_line(capsys, tmp_path):
    code, _, errors = run(capsys, "prepare", "--weights", str(tmp_path))
    assert (code, errors) == (1, f"mmt: error: no weights at {tmp_path}/model.safetensors\n")
