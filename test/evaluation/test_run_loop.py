import numpy as np
import pytest
from recordings.samples import box, make_sequence

from multimodal_tracker.core.box import Box
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.track import Status, Track
from multimodal_tracker.evaluation import run
from multimodal_tracker.evaluation.results import Results, read_results, write_results
from multimodal_tracker.recordings.opening import open_recording
from multimodal_tracker.recordings.settings import RecordingSettings


class Counter:
    """Answers with the frame's number as its box's x."""

    def start(self, frame, target):
        return self.update(frame)

    def update(self, frame):
        number = round(frame.stamp * 10) - 1
        return Track(Status.TRACKING, 0.5, Box(number, 0, 1, 1), position=(1, 2, 3))


@pytest.fixture
def recording(tmp_path):
    return open_recording(make_sequence(tmp_path / "clip", length=9), RecordingSettings(fps=10))


def tracked(recording, tracker):
    steps = run.track_recording(tracker, recording, run.find_start(recording))
    return Results.from_steps(steps)


def test_tracking_starts_at_the_first_true_box(recording):
    recording.truth.boxes[:2] = [[np.nan] * 4, [0] * 4]
    assert run.find_start(recording) == (2, Box(*box(2)))
    results = tracked(recording, Counter())
    np.testing.assert_array_equal(results.boxes[:, 0], [np.nan, np.nan, *range(2, 9)])
    assert results.statuses[:3] == ["lost", "lost", "tracking"]


def test_an_error_while_decoding_ahead_reaches_the_caller(recording, tmp_path):
    (tmp_path / "clip" / "color" / "14.png").write_bytes(b"")
    with pytest.raises(InputError, match=r"14\.png"):
        tracked(recording, Counter())


def test_results_read_back_and_other_formats_are_refused(recording, tmp_path):
    recording.truth.boxes[0] = np.nan
    results = tracked(recording, Counter())
    write_results(tmp_path, results)
    read = vars(read_results(tmp_path))
    assert read.pop("statuses") == results.statuses
    for name, values in read.items():
        np.testing.assert_allclose(values, getattr(results, name), atol=1e-6)
    (tmp_path / "run.json").write_text('{"format_version": 2}')
    with pytest.raises(InputError, match="its format is 2"):
        read_results(tmp_path)
