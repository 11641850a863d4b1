"""The base's features are computed once, and varied without parting from their truth."""

from dataclasses import replace

import numpy as np
import pytest
import toy_scene
from hypothesis import given
from hypothesis import strategies as st

from multimodal_tracker.core.settings import TrackerSettings
from multimodal_tracker.models.bases.sam2.extents import corners_of
from multimodal_tracker.models.overlap import iou
from multimodal_tracker.recordings.folder_writer import write_folder
from multimodal_tracker.recordings.settings import WantedModality
from multimodal_tracker.runtime.engine import load_engine
from multimodal_tracker.training.clips import labelled_recordings
from multimodal_tracker.training.lessons import Lessons
from multimodal_tracker.training.recipe import read_recipe
from multimodal_tracker.training.variations import varied


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Four frames after the marked one; the last lacks the disc."""
    root = tmp_path_factory.mktemp("lessons")
    frames = [toy_scene.frame(index, visible=index < 4) for index in range(5)]
    boxes = np.array([*map(toy_scene.true_box, range(4)), [np.nan] * 4])
    write_folder(frames, boxes, toy_scene.FPS, root / "disc")
    recordings = labelled_recordings([root], WantedModality.DEPTH)
    engine = load_engine(TrackerSettings("fast", variant="head=false", backend="eager"))
    return (
        Lessons(recordings, lambda: engine, "base", 1, root / "cache"),
        recordings,
        root / "cache",
    )


def test_a_second_run_reads_the_cache_unless_the_truth_has_changed(made):
    def refuse():
        raise LookupError

    lessons, (recording,), cache = made
    again = Lessons([recording], refuse, "base", 1, cache)
    assert len(again) == len(lessons) == 4
    assert [bool(again[index].corners.isnan().all()) for index in range(4)] == [False] * 3 + [True]
    recording.truth = replace(recording.truth, boxes=recording.truth.boxes + 1)
    with pytest.raises(LookupError):
        Lessons([recording], refuse, "base", 1, cache)


@given(st.integers(0, 2**31))
def test_variations_keep_masks_pictures_and_points_on_the_truth(made, seed):
    lessons, recipe = made[0], read_recipe("head")[0]
    evidence, _, corners = varied(lessons[seed % 3], np.random.default_rng(seed), recipe)
    if evidence.qualities.any():  # Else RGB is withheld.
        assert iou(corners_of(evidence.masks), corners[:, None]).max() > 0.75
    column, row = (28 * (corners[0, :2] + corners[0, 2:])).long()
    assert float(evidence.cloud.depth[0, row, column]) in (0, toy_scene.DISC_DEPTH)
    assert lessons[seed % 3].evidence.cloud.depth.any()
