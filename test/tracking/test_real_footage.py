"""Short stretches of real recordings: a floor against regressions, not a benchmark."""

from dataclasses import replace
from functools import partial
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest

from multimodal_tracker import Box, Frame, Tracker
from multimodal_tracker.core.warping import warped
from multimodal_tracker.recordings.opening import open_recording
from multimodal_tracker.recordings.settings import RecordingSettings
from multimodal_tracker.tracking.parallax import Parallax


def tracked(frames, modality, box):
    tracker = Tracker.load("fast", modality=modality)
    return [tracker.start(next(frames), box), *map(tracker.update, frames)]


@pytest.mark.parametrize("name", ["rgb/zebrafish1", "rgbt234/diamond", "rgbd/bag1"])
def test_the_first_frames_are_followed(footage, name):
    recording = open_recording(footage / name, RecordingSettings())
    truths = [Box(*box) for box in recording.truth.boxes[:25]]
    tracks = tracked(islice(recording.frames(), 25), recording.modality, truths[0])
    assert all(track.box for track in tracks)
    assert np.mean([t.box.iou(truth) for t, truth in zip(tracks, truths, strict=True)]) > 0.6


def test_thermal_alone_follows_a_walker_as_both_streams_do(footage):
    recording = open_recording(footage / "m3svd/visible/0111_1716.mp4", RecordingSettings())
    lit = list(islice(recording.frames(), 0, 60, 5))
    dark = lit[:2] + [replace(frame, rgb=0 * frame.rgb) for frame in lit[2:]]
    walker = Box(130, 188, 115, 292)
    seen, felt = (tracked(iter(frames), "thermal", walker)[-1] for frames in (lit, dark))
    assert felt.streams == ("thermal",)
    assert felt.box.iou(seen.box) > 0.7 > seen.box.iou(walker)


def test_aligned_thermal_is_not_shifted_onto_a_warm_thing_beside_a_small_target(footage):
    recording = open_recording(footage / "rgbt234/elecbike3")
    lit = list(islice(recording.frames(), 22))
    frames = lit[:16] + [replace(frame, rgb=None) for frame in lit[16:]]
    track = tracked(iter(frames), "thermal", recording.truth.boxes[0].tolist())[-1]
    assert track.status == "tracking"
    assert track.box.iou(Box(*recording.truth.boxes[21])) > 0.35


def test_parallax_is_found_in_raw_thermal_at_the_images_edge(footage):
    frame = open_recording(footage / "m3svd/visible/0113_1714.mp4").frame(300)
    rgb, raw = frame.rgb[:275], frame.thermal[:275] + np.uint16(30_000)
    walker = Box(165, 206, 24, 66)
    mask = tracked(iter([Frame(rgb)]), "rgb", walker)[0].mask.view(np.uint8)
    parallax, shifted = Parallax(), np.roll(raw, 20, axis=1)
    sighting = SimpleNamespace(box=walker, part=partial(warped, 255 * mask))
    parallax.observe(Frame(rgb, thermal=shifted), sighting)
    miss = parallax.aligned(shifted, walker).astype(int) - raw[walker.slices(frame.size)]
    assert np.abs(miss).mean() < 20
