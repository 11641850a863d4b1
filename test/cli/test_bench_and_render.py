"""What `mmt bench` reports and `mmt render` writes. Nothing here depends on how long it takes."""

import json

import numpy as np
import pytest

from multimodal_tracker.cli.main import main
from multimodal_tracker.evaluation.bench.plan import fastest, with_ratios
from multimodal_tracker.recordings.opening import open_recording
from multimodal_tracker.recordings.scene import RenderedScene, SceneSettings
from multimodal_tracker.recordings.settings import RecordingSettings


def run(capsys, line, *more):
    with pytest.raises(SystemExit) as stop:
        main([*line.split(), *map(str, more)])
    return stop.value.code, *capsys.readouterr()


def test_bench_reports_each_stage_of_each_interface(capsys):
    cases = "--backends eager --modalities depth --sizes 160x120 --interfaces library,command"
    code, out, _ = run(capsys, f"bench {cases} --frames 1 --reference none --device cpu --json")
    library, command = json.loads(out)["cases"]
    assert (code, library["interface"], command["interface"]) == (0, "library", "command")
    total, *stages = (each["mean"] for each in library["milliseconds"].values())
    assert (len(stages), sum(stages)) == (3, pytest.approx(total, abs=0.05))
    assert (library["times_eager"], library["passes_a_frame"]) == (1, 1)
    assert min(library["megabytes"], command["megabytes"]) > 150  # The weights alone


def test_each_case_counts_by_its_fastest_round():
    rows = [{"milliseconds": {"total": {"mean": x, "p50": 0}}} for x in (5, 20, 4, 30, 6, 25)]
    assert fastest(rows, 3) == [rows[2], rows[1]]


def test_ratios_compare_cases_of_one_size():
    def row(model, backend, size, mean):
        names = {"model": model, "backend": backend, "size": size, "modality": "rgb"}
        return names | {"interface": "library", "milliseconds": {"total": {"mean": mean}}}

    rows = [row("fast", "onnx", "a", 10), row("fast", "eager", "b", 99)]
    rows += [row("fast", "eager", "a", 30), row("ostrack", "eager", "a", 50)]
    first, second, *_ = with_ratios(rows, "ostrack")
    assert (first["times_eager"], first["times_reference"]) == (3, 5)
    assert second["times_reference"] is None


@pytest.mark.parametrize("flags", ["--sizes 640", "--models quick", "--interfaces web"])
def test_bench_names_a_wrong_setting(capsys, flags):
    code, _, errors = run(capsys, f"bench {flags}")
    assert code == 1
    assert f"'{flags.split()[1]}'" in errors


def test_a_rendered_crowd_reads_back_and_is_never_replaced(capsys, tmp_path):
    pytest.importorskip("open3d")
    line = "render --story crowd --width 128 --height 72 --length 2 --out"
    assert run(capsys, line, tmp_path)[0] == 0
    scene = RenderedScene(SceneSettings(story="crowd", width=128, height=72, length=2))
    stored = open_recording(tmp_path, RecordingSettings(modality="depth"))
    assert np.array_equal(stored.truth.boxes, scene.truth.boxes)
    assert np.allclose(stored.frame(1).depth, scene.frame(1).depth, atol=1e-3)
    assert stored.fps == scene.fps
    assert "exists" in run(capsys, line, tmp_path)[2]
