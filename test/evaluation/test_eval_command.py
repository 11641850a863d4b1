import json
import os
import re
import subprocess
import sys

import cv2
import numpy as np
import pytest

from multimodal_tracker import __version__
from multimodal_tracker.cli.main import main
from multimodal_tracker.core.box import Box
from multimodal_tracker.core.boxfile import read_boxes, write_boxes
from multimodal_tracker.core.errors import ModelError
from multimodal_tracker.core.track import Status, Track
from multimodal_tracker.tracking.tracker import Tracker

TRUTH = np.array([[20.0 + 2 * index, 30, 24, 24] for index in range(6)])
HIDDEN = 3


class Brightest:
    """Stands in for the network: finds the white square, and fails when its starts are used up."""

    weights_sha256, description, starts_left = "0" * 64, "brightest", 0

    def __init__(self, settings):
        self.settings = settings

    def start(self, frame, box):
        if not Brightest.starts_left:
            raise ModelError("interrupted")
        Brightest.starts_left -= 1
        return Track(Status.TRACKING, 1.0, box)

    def update(self, frame, expected=None):
        box = Box(*cv2.boundingRect(frame.rgb[..., 0]))
        return Track(Status.LOST, 0.1) if box.is_empty else Track(Status.TRACKING, 0.9, box)


@pytest.fixture
def mmt(tmp_path, monkeypatch, capsys):
    """Runs a command beside a set of three sequences; gives what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Tracker, "from_settings", Brightest)
    monkeypatch.setattr(Brightest, "starts_left", 99)
    for name in "abc":
        (tmp_path / "set" / name / "img").mkdir(parents=True)
        write_boxes(tmp_path / "set" / name / "groundtruth.txt", TRUTH)
        for index, (x, y, w, h) in enumerate(TRUTH.astype(int)):
            image = np.zeros((96, 128, 3), np.uint8)
            image[y : y + h, x : x + w] = 255 * (index != HIDDEN)
            cv2.imwrite(f"set/{name}/img/{index}.png", image)

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed.err if status else printed.out

    return run


def rows(folder):
    return json.loads((folder / "report.json").read_text())["trackers"]


def test_an_interrupted_run_resumes_with_a_box_for_every_frame(mmt, tmp_path):
    Brightest.starts_left = 2
    assert "interrupted" in mmt("eval set --out o", status=1)
    assert "no result for c" in mmt("score o --truth set", status=1)
    Brightest.starts_left = 1
    mmt("eval set --out o --threads 3")

    expected = TRUTH[[0, 1, 2, 2, 4, 5]]
    np.testing.assert_array_equal(read_boxes(tmp_path / "o/results/mmt/c/boxes.txt"), expected)
    (row,) = rows(tmp_path / "o")
    assert (row["precision"], row["losses"]) == (100, 3)
    assert json.loads(mmt("score o --truth set --json"))["success"] == row["success"]


def test_every_report_records_versions_settings_and_weight_hashes(mmt, tmp_path):
    mmt("eval set --out evaluated --model fast --max-coast 0.25")
    mmt("track set/a --out tracked --model fast --max-coast 0.25")
    mmt("score tracked --truth set/a --out tracked")
    wanted = {
        "multimodal_tracker": __version__,
        "cv2": cv2.__version__,
        "model": "fast",
        "max_coast": 0.25,
        "realtime": False,
        "weights_sha256": Brightest.weights_sha256,
    }
    for folder in (tmp_path / "evaluated", tmp_path / "tracked"):
        assert wanted.items() <= rows(folder)[0]["provenance"].items()
        page = (folder / "report.html").read_text()
        assert all(str(fact) in page for fact in (*wanted, *wanted.values()))


def test_a_realtime_run_reports_the_networks_own_rate(mmt):
    assert re.search(
        r"network ran on \d frames, at [\d.]+ Hz", mmt("track set/a --out o --realtime")
    )


def test_results_of_other_settings_weights_or_input_are_never_mixed(mmt, monkeypatch):
    mmt("eval set --out o")
    Brightest.starts_left = 0
    assert "model auto, not fast" in mmt("eval set --out o --model fast", status=1)
    assert "realtime False, not True" in mmt("eval set --out o --realtime", status=1)
    assert "another set" in mmt("eval set/a --out o", status=1)
    monkeypatch.setattr(Brightest, "weights_sha256", "1" * 64)
    assert "weights_sha256" in mmt("eval set --out o", status=1)


def test_a_recording_without_truth_needs_a_box_and_gets_a_report(mmt, tmp_path):
    (tmp_path / "set/a/groundtruth.txt").unlink()
    assert "--box" in mmt("eval set/a --out o", status=1)
    assert "fit one recording" in mmt("eval set --out o --box 20,30,24,24", status=1)
    assert "without truth" in mmt("eval set/a --out o --box 20,30,24,24 --realtime")
    assert rows(tmp_path / "o")[0]["rate"] > 0


def test_nanotrack_runs_as_a_peer(mmt, tmp_path, footage):
    assert "backbone" in mmt("eval set --out o --nanotrack set", status=1)
    (tmp_path / "nano").symlink_to(footage / "nanotrack")
    mmt("eval set/a --out o --nanotrack nano")
    _, peer = rows(tmp_path / "o")
    assert peer["name"] == "NanoTrack"
    assert peer["success"] > 30


def test_labels_are_truth_that_says_a_model_made_it(mmt, tmp_path):
    assert "numbered 1 to 6" in mmt("label set/a --out l --key 0:20,30,24,24", status=1)
    assert "outside" in mmt("label set/a --out l --key 1:500,30,24,24", status=1)
    assert "agree on every" in mmt("label set/a --out l --key 2:22,30,24,24 --video")
    expected = np.where(np.arange(6)[:, None] == HIDDEN, np.nan, TRUTH)
    np.testing.assert_array_equal(read_boxes(tmp_path / "l/groundtruth.txt"), expected)
    assert json.loads((tmp_path / "l/labels.json").read_text())["tracker"]["model"] == "accurate"
    assert "--overwrite" in mmt("label set/a --out l --key 2:22,30,24,24", status=1)
    assert "model-labelled" in mmt("eval set/a --out o --truth l/groundtruth.txt")
    assert json.loads(mmt("score o --truth l --json"))["model_labelled"]


def test_two_ranks_divide_the_first_ones_jobs(tmp_path):
    script = tmp_path / "rank.py"
    script.write_text(
        "from multimodal_tracker.evaluation.ranks import is_first_rank, own_share\n"
        "with own_share([*'abcde'] if is_first_rank() else []) as share:\n"
        "    open(''.join(share), 'w').close()\n"
    )
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.check_call(
        [*torchrun, *loopback, script], env=environment, cwd=tmp_path, timeout=300
    )
    assert {"ace", "bd"} < {path.name for path in tmp_path.iterdir()}
