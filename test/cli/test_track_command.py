import subprocess
import sys

import numpy as np
import pytest
from recordings.samples import box, make_bag, make_sequence, stream

from multimodal_tracker.cli.main import main
from multimodal_tracker.core.box import Box
from multimodal_tracker.core.boxfile import read_boxes
from multimodal_tracker.recordings.opening import open_recording

FAST = "--model fast --device cpu --threads 1"


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_clip(tmp_path, monkeypatch):
    make_sequence(tmp_path / "clip", "visible", "infrared")
    monkeypatch.chdir(tmp_path)


def mmt(line):
    with pytest.raises(SystemExit) as ended:
        main(line.split())
    return ended.value.code


def test_a_sequence_and_its_bags_give_identical_boxes(tmp_path):
    assert mmt(f"track clip --out out --video {FAST}") == 0
    boxes = read_boxes(tmp_path / "out" / "boxes.txt")
    assert Box(*boxes[3]).iou(Box(*box(3))) > 0.7
    np.testing.assert_array_equal(read_boxes(tmp_path / "out" / "track.csv"), boxes)
    assert len(open_recording(tmp_path / "out" / "track.mp4")) == 4
    for storage in ("mcap", "sqlite3"):
        assert mmt(f"bag clip --out {storage} --storage {storage}") == 0
        assert mmt(f"track {storage} --out out --overwrite {FAST}") == 0
        np.testing.assert_array_equal(read_boxes(tmp_path / "out" / "boxes.txt"), boxes)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nothing", "nothing does not exist"),
        ("clip --truth none.txt", "none.txt: No such file"),
        ("clip --box 5,5,0,9", "is empty"),
        ("clip --box 500,5,9,9", "outside the 64x48 image"),
        ("clip --point 5,-1", "outside the 64x48 image"),
        ("clip --box 5,5,9", "--box takes X,Y,W,H"),
        ("clip --box 5,5,9,9 --point 5,5", "not both"),
        ("clip --threads -1", "threads must be from 0"),
        ("clip/visible", "give --box"),
        ("clip/groundtruth.txt", "no bag, video or folder of images"),
        ("broken.mp4", "broken.mp4: it is damaged"),
        ("odd --box 5,5,9,9", "the encoding 'hsv8' is not supported"),
        ("clip", "boxes.txt exists"),
    ],
)
def test_bad_input_is_one_line_before_the_model_loads(tmp_path, capsys, arguments, cause):
    make_bag(tmp_path / "odd", stream("/image", "hsv8"))
    (tmp_path / "broken.mp4").write_text("no video")
    (tmp_path / "boxes.txt").write_text("earlier")
    assert mmt(f"track {arguments} --out . --weights absent") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert (tmp_path / "boxes.txt").read_text() == "earlier"


def test_help_loads_nothing_heavy(pytestconfig):
    heavy = "{'torch', 'cv2', 'matplotlib', 'rosbags', 'open3d'}"
    code = f"import sys, multimodal_tracker.cli.main; print({heavy} & set(sys.modules))"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=pytestconfig.rootpath)
    assert loaded.strip() == b"set()"
