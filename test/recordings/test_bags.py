import sqlite3
import tracemalloc
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import yaml
from recordings.samples import (
    EPOCH,
    camera_info,
    header,
    image_message,
    make_bag,
    make_sequence,
    picture,
    stream,
    transform_message,
)
from rosbags.rosbag2 import CompressionMode, StoragePlugin

from multimodal_tracker.core.errors import InputError
from multimodal_tracker.recordings.bag_writer import write_bag
from multimodal_tracker.recordings.opening import open_recording
from multimodal_tracker.recordings.recording import Truth
from multimodal_tracker.recordings.settings import RecordingSettings, Storage

RGB = stream("/cam/image_raw", "rgb8")
THERMAL = stream("/boson/image_raw", "mono16")


def opened(folder, records, **settings):
    return open_recording(make_bag(folder / "bag", records), RecordingSettings(**settings))


def thermal_values(recording):
    return [None if each.thermal is None else each.thermal[0, 0] for each in recording.frames()]


@pytest.mark.parametrize("storage", Storage)
@pytest.mark.parametrize("second", ["depth", "infrared", "event", None])
def test_a_bag_gives_back_its_sequence(tmp_path, storage, second):
    folder = make_sequence(tmp_path / "sequence", second=second)
    (folder / "cam_K.txt").write_text("50.1 0 32\n0 50.2 24\n0 0 1\n")
    (folder / "poses.txt").write_text("0.6 -0.8 0 1 0.8 0.6 0 2 0 0 1 3 0 0 0 1\n" * 4)
    sequence = open_recording(folder)
    boxes = np.array([[0.1, 0.7, 3.3, 4.9], [np.nan] * 4, [np.nan] * 4, [1, 2, 3, 4]])
    sequence.truth = Truth(boxes, boxes[:, 1:], np.arange(4) == 2, model_labelled=True)
    write_bag(sequence, tmp_path / "bag", storage)
    bag = open_recording(tmp_path / "bag")
    assert (len(bag), bag.fps, bag.modality) == (4, 30, sequence.modality)
    np.testing.assert_equal(vars(bag.truth), vars(sequence.truth))
    for ours, theirs in zip(sequence.frames(), bag.frames(), strict=True):
        np.testing.assert_allclose(theirs.camera_pose, ours.camera_pose, atol=1e-12)
        np.testing.assert_equal(vars(replace(theirs, camera_pose=ours.camera_pose)), vars(ours))


def test_written_metadata_has_the_form_that_humble_parses(tmp_path):
    write_bag(open_recording(make_sequence(tmp_path / "sequence")), tmp_path / "bag")
    (metadata,) = yaml.safe_load((tmp_path / "bag" / "metadata.yaml").read_text()).values()
    topics = [each["topic_metadata"] for each in metadata["topics_with_message_count"]]
    assert (metadata["version"], metadata["storage_identifier"]) == (8, "sqlite3")
    assert {each["offered_qos_profiles"] for each in topics} == {""}


def test_a_failed_write_leaves_nothing_and_a_bag_is_never_replaced(tmp_path):
    sequence = open_recording(make_sequence(tmp_path / "sequence"))
    with pytest.raises(InputError, match="never overwritten"):
        write_bag(sequence, tmp_path / "sequence")
    (tmp_path / "sequence" / "depth" / "10.png").write_bytes(b"")
    with pytest.raises(InputError, match="corrupt"):
        write_bag(sequence, tmp_path / "bag")
    assert [path.name for path in tmp_path.iterdir()] == ["sequence"]


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        (StoragePlugin.MCAP, CompressionMode.STORAGE),
        (StoragePlugin.MCAP, CompressionMode.FILE),
        (StoragePlugin.SQLITE3, CompressionMode.FILE),
        (StoragePlugin.SQLITE3, CompressionMode.MESSAGE),
    ],
)
def test_compressed_bags(tmp_path, storage, compression):
    path = make_bag(tmp_path / "bag", RGB + THERMAL, storage, compression)
    assert thermal_values(open_recording(path)) == [*range(100, 106)]


def test_a_split_bag_without_type_definitions_as_humble_records_it(tmp_path):
    bag = make_bag(tmp_path / "bag", RGB + THERMAL, StoragePlugin.SQLITE3)
    (bag / "rest.db3").write_bytes((bag / "bag.db3").read_bytes())
    for name, side in (("bag.db3", ">"), ("rest.db3", "<=")):
        with closing(sqlite3.connect(bag / name)) as database:
            database.executescript(
                f"DELETE FROM messages WHERE id {side} 5; DROP TABLE message_definitions;"
                "UPDATE schema SET schema_version = 3"
            )
    metadata = yaml.safe_load((bag / "metadata.yaml").read_text())
    files = ["bag.db3", "rest.db3"]
    metadata["rosbag2_bagfile_information"].update(version=5, relative_file_paths=files)
    (bag / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    assert thermal_values(open_recording(bag)) == [*range(100, 106)]


def test_a_real_ros1_bag(footage):
    (frame,) = open_recording(footage / "bags" / "raspicam.bag").frames()
    assert (frame.size, round(frame.intrinsics.fx)) == ((1280, 960), 1014)


def test_slow_late_thermal_goes_with_its_nearest_rgb_frame(tmp_path):
    thermal = stream("/boson/image_raw", "mono16", 2, rate=9, latency=3 * 10**8)
    assert thermal_values(opened(tmp_path, RGB + thermal)) == [100, None, None, 101, None, None]


def test_two_clocks_leave_rgb_and_are_named_with_the_offset_that_joins_them(tmp_path, caplog):
    thermal = stream("/boson/image_raw", "mono16", 5, start=EPOCH - 7 * 10**9, latency=7 * 10**9)
    assert thermal_values(opened(tmp_path, RGB + thermal)) == [None] * 6
    assert "6 images on /cam/image_raw and 5 on /boson/image_raw form 0 pairs" in caplog.text
    assert "--stamp-offset 7.000" in caplog.text
    recording = open_recording(tmp_path / "bag", RecordingSettings(stamp_offset=7.0))
    assert thermal_values(recording) == [*range(100, 105), None]


def test_a_looping_bag_keeps_its_pairs_and_poses_also_when_written_again(tmp_path):
    moves = [("/tf", time, transform_message("odom", "camera", 1.0, time)) for _, time, _ in RGB]
    records = [
        (topic, time + turn * 2 * 10**8, message)
        for turn in range(3)
        for topic, time, message in RGB + THERMAL + moves
    ]
    write_bag(opened(tmp_path, records, fixed_frame="odom"), tmp_path / "again")
    recording = open_recording(tmp_path / "again")
    assert thermal_values(recording) == [*range(100, 106)] * 3
    assert [frame.camera_pose[0, 3] for frame in recording.frames()] == [1] * 18


def test_thermal_gives_the_frames_while_rgb_is_out(tmp_path, caplog):
    rgb, thermal = stream("/cam/image", "rgb8", 30), stream("/boson/image", "mono16", 30)
    records = [*rgb[:5], *rgb[25:], *thermal, ("/cam/camera_info", EPOCH, camera_info())]
    recording = opened(tmp_path, records)
    frames = list(recording.frames())
    assert thermal_values(recording) == [*range(100, 130)]
    assert [index for index, each in enumerate(frames) if each.rgb is None] == [*range(5, 25)]
    assert recording.stamps.tolist() == [time for _, time, _ in thermal]
    assert all(frame.intrinsics.fx == 50 for frame in frames)
    assert "/cam/image is silent for 0.7 s from 0.1 s" in caplog.text


def test_a_change_of_resolution_rescales_the_camera(tmp_path):
    halved = [
        (topic, time, image_message(picture(0)[::2, ::2], "rgb8", time)) for topic, time, _ in RGB
    ]
    records = [*RGB[:3], *halved[3:], ("/cam/camera_info", EPOCH + 10**9, camera_info())]
    frames = opened(tmp_path, records + stream("/depth/image", "16UC1")).frames()
    sizes = [(frame.depth.shape, frame.intrinsics.fx) for frame in frames]
    assert sizes == [((48, 64), 50)] * 3 + [((24, 32), 25)] * 3


def test_zero_stamps_give_way_to_the_time_of_recording(tmp_path):
    records = [(topic, time, replace(each, header=header())) for topic, time, each in RGB + THERMAL]
    assert thermal_values(opened(tmp_path, records)) == [*range(100, 106)]


def test_a_damaged_image_is_left_out_and_reported(tmp_path, caplog):
    topic, time, message = THERMAL[0]
    records = [*RGB, (topic, time, replace(message, data=message.data[:9])), *THERMAL[1:]]
    assert thermal_values(opened(tmp_path, records)) == [None, *range(101, 106)]
    assert "frame 1: thermal image" in caplog.text
    assert "1 of 6 frames had a fault" in caplog.text


@pytest.mark.parametrize(
    ("depth", "cause"),
    [
        (stream("/depth/image", "mono8"), "depth image: 8-bit mono8"),
        (stream("/depth/image", "32FC1"), "set depth_scale"),
        (stream("/depth/image", "16UC1", frame_id="depth"), "registering it needs"),
    ],
)
def test_unusable_depth_is_named_and_rgb_goes_on(tmp_path, caplog, depth, cause):
    frames = opened(tmp_path, RGB + depth[1:]).frames()
    assert [list(frame.images) for frame in frames] == [["rgb"]] * 6
    assert cause in caplog.text


def test_colour_and_aligned_depth_are_preferred(tmp_path):
    infra = stream("/cam/infra1/image_rect_raw", "mono8")
    depth = stream("/cam/depth/image_rect_raw", "16UC1", frame_id="depth")
    aligned = stream("/cam/aligned_depth_to_color/image_raw", "16UC1")
    topics = opened(tmp_path, RGB + infra + depth + aligned).topics
    assert topics.images == {"rgb": RGB[0][0], "depth": aligned[0][0]}


@pytest.mark.parametrize(
    ("more", "settings", "cause"),
    [
        (stream("/rear/image", "rgb8"), {}, r"--rgb-topic: /cam/image_raw \(rgb8\), /rear/image"),
        (THERMAL + stream("/range", "16UC1"), {}, "thermal and depth: choose one with --modality"),
        ([], {"rgb_topic": "/nope"}, "no images on /nope; its images: /cam/image_raw"),
        ([], {"fixed_frame": "odom"}, "TF does not link 'camera' to 'odom'"),
        (stream("/hsv", "hsv8"), {"rgb_topic": "/hsv", "modality": "rgb"}, "encoding 'hsv8'"),
    ],
)
def test_an_unclear_bag_is_refused_when_opened(tmp_path, more, settings, cause):
    with pytest.raises(InputError, match=cause):
        opened(tmp_path, RGB + more, **settings)


def test_named_topics_and_a_truth_file(tmp_path):
    (tmp_path / "truth.txt").write_text("1,2,3,4\n" * 6)
    records = RGB + stream("/rear/image", "rgb8") + stream("/heat", "mono8")
    names = {"rgb_topic": "rear/image", "second_topic": "/heat", "modality": "thermal"}
    recording = opened(tmp_path, records, truth=str(tmp_path / "truth.txt"), **names)
    assert recording.topics.images == {"rgb": "/rear/image", "thermal": "/heat"}
    assert recording.truth.boxes.shape == (6, 4)


def test_tf_registers_depth_and_gives_the_cameras_pose(tmp_path):
    late, quarter_turn = EPOCH + 10**9, (0.0, 0.5**0.5, 0.0, 0.5**0.5)  # x forward from z forward
    records = [
        *RGB,
        *stream("/depth/image", "16UC1", frame_id="depth"),
        ("/cam/camera_info", late, camera_info()),
        ("/depth/camera_info", late, camera_info(frame_id="depth")),
        ("/tf_static", late, transform_message("base", "camera", 0.25, 0, quarter_turn)),
        ("/tf_static", late, transform_message("base", "depth", 0.5, 0, quarter_turn)),
    ]
    for step in range(3):  # a metre a second
        stamp = EPOCH + step * 10**8
        records.append(("/tf", stamp + 10**7, transform_message("odom", "base", step / 10, stamp)))
    frames = list(opened(tmp_path, records, fixed_frame="odom").frames())
    assert frames[0].depth[24, 32] == pytest.approx(0.35)
    positions = [frame.camera_pose[0, 3] for frame in frames]
    assert positions == pytest.approx([0.25 + index / 30 for index in range(6)])


@pytest.mark.parametrize("storage", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
def test_a_cut_off_bag_is_refused_by_name(tmp_path, storage):
    (file,) = make_bag(tmp_path / "bag", RGB, storage).glob("bag.*")
    file.write_bytes(file.read_bytes()[:30000])
    with pytest.raises(InputError, match="cannot read the bag"):
        open_recording(tmp_path / "bag")


@pytest.mark.parametrize("storage", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
def test_a_bags_images_are_not_held_in_memory(tmp_path, storage):
    def peak(count):
        records = stream("/rgb", "rgb8", count) + stream("/thermal", "mono16", count)
        path = make_bag(tmp_path / str(count), records, storage)
        tracemalloc.start()
        try:
            assert sum(each.thermal is not None for each in open_recording(path).frames()) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert (peak(600) - peak(200)) / 400 < 1500  # bytes a frame, whose images take 15000
