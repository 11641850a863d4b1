import multiprocessing

import cv2
import numpy as np
import pytest
from recordings.samples import (
    EPOCH,
    camera_info,
    film,
    make_bag,
    make_sequence,
    stream,
    transform_message,
)
from rosbags.rosbag2 import StoragePlugin

from multimodal_tracker.recordings.opening import open_recording
from multimodal_tracker.recordings.settings import RecordingSettings


def folder_with_a_freeze(root):
    make_sequence(root, second="thermal", length=24)
    for index in range(12, 26):
        cv2.imwrite(str(root / "thermal" / f"{index}.png"), np.eye(48, 64, dtype=np.uint8))
    recording = open_recording(root)
    assert sum(frame.thermal is None for frame in recording.frames()) == 6
    return recording


def video_pair(root):
    film(root / "ir.mp4", 30)
    return open_recording(film(root / "rgb.mp4", 30))


def bag_with_a_gap(root, storage):
    """The camera moves and zooms, and its slow depth comes late."""
    rgb = stream("/cam/image", "rgb8", 30)
    records = [*rgb[:5], *rgb[25:], *stream("/depth/image", "16UC1", 10, 10, latency=10**8)]
    for step in range(11):
        time = EPOCH + step * 10**8
        records.append(("/cam/camera_info", time, camera_info(50.0 + step)))
        records.append(("/tf", time, transform_message("odom", "camera", step / 10, time)))
    settings = RecordingSettings(fixed_frame="odom")
    return open_recording(make_bag(root / "bag", records, storage), settings)


@pytest.fixture(
    params=[
        folder_with_a_freeze,
        video_pair,
        lambda root: bag_with_a_gap(root, StoragePlugin.MCAP),
        lambda root: bag_with_a_gap(root, StoragePlugin.SQLITE3),
    ],
    ids=["folder", "video", "mcap", "sqlite3"],
)
def recording(request, tmp_path):
    return request.param(tmp_path)


def check_in_any_order(recording, frames, seed):
    for index in np.random.default_rng(seed).permutation(len(frames)):
        np.testing.assert_equal(vars(recording.frame(index)), vars(frames[index]))


@pytest.mark.filterwarnings("ignore:This process.*is multi-threaded")
def test_any_frame_is_the_one_that_playing_gives_also_in_forked_workers(recording):
    frames = list(recording.frames())
    fork = multiprocessing.get_context("fork")
    workers = [fork.Process(target=check_in_any_order, args=(recording, frames, n)) for n in (1, 2)]
    for worker in workers:
        worker.start()
    check_in_any_order(recording, frames, 0)
    for worker in workers:
        worker.join(30)
    assert [worker.exitcode for worker in workers] == [0, 0]
    with pytest.raises(IndexError):
        recording.frame(len(frames))
