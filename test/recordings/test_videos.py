import pytest
from recordings.samples import film

from multimodal_tracker.core.errors import InputError
from multimodal_tracker.recordings.layouts import find_recordings
from multimodal_tracker.recordings.opening import open_recording
from multimodal_tracker.recordings.settings import RecordingSettings


@pytest.mark.parametrize(
    ("rgb", "thermal"),
    [("visible/a.mp4", "infrared/a.mp4"), ("a_RGB.mp4", "a_IR.mp4"), ("rgb/rgb.mp4", "rgb/ir.mp4")],
)
def test_a_pair_is_found_by_name(tmp_path, rgb, thermal):
    film(tmp_path / thermal)
    recording = open_recording(film(tmp_path / rgb))
    assert (recording.modality, len(recording), recording.fps) == ("thermal", 5, 20)
    assert [frame.thermal.shape for frame in recording.frames()] == [(48, 64)] * 5
    assert find_recordings(tmp_path) == [tmp_path / rgb]


def test_a_video_is_alone_unless_a_second_is_named(tmp_path):
    path, other = film(tmp_path / "a.mp4"), film(tmp_path / "b.mp4")
    (image,) = next(open_recording(path).frames()).images.values()
    assert image[0, 60] == pytest.approx((30, 60, 90), abs=6)
    settings = RecordingSettings(second_video=str(other), modality="event")
    assert next(open_recording(path, settings).frames()).event is not None


def test_videos_of_two_lengths_are_refused(tmp_path):
    film(tmp_path / "ir.mp4", length=9)
    with pytest.raises(InputError, match=r"5 frames but .* 9"):
        open_recording(film(tmp_path / "rgb.mp4"))


def test_thermal_of_another_size_is_left_out_with_one_line_of_advice(tmp_path, caplog):
    film(tmp_path / "ir.mp4", step=2)
    frames = open_recording(film(tmp_path / "rgb.mp4")).frames()
    assert [list(frame.images) for frame in frames] == [["rgb"]] * 5
    assert caplog.text.count("thermal is 32x24 but rgb is 64x48") == 1
    assert "run mmt calibrate" in caplog.text
