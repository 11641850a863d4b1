"""The library as users call it, with the real network."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
import toy_scene
from toy_scene import frame, true_box

from multimodal_tracker import Box, Frame, Tracker, TrackerError
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.tracking.patches import patch_of

BLACK = np.zeros_like(toy_scene.WALL)


@pytest.fixture(scope="module")
def started():
    """Gives a tracker of some modality, started on the disc. They share one network."""
    engine = Tracker.load("fast", device="cpu")._engine

    def start(modality="rgb", first=None, target=None):
        tracker = Tracker(replace(engine, settings=replace(engine.settings, modality=modality)))
        tracker.first = tracker.start(first or frame(0), target or true_box(0))
        return tracker

    return start


def assert_on_the_disc(track, index):
    assert track.status == "tracking"
    assert track.box.iou(true_box(index)) > 0.75


def test_it_follows_the_disc_with_a_mask_and_no_3d(started):
    tracker = started()
    assert tracker.first.box == true_box(0)
    for index in range(1, 5):
        track = tracker.update(frame(index))
        assert_on_the_disc(track, index)
    truth = toy_scene.disc(true_box(4))
    assert (track.mask & truth).sum() / (track.mask | truth).sum() > 0.85
    assert 0.5 < track.score <= 1
    assert (track.position, track.box3d, track.streams) == (None, None, ("rgb",))


def test_a_click_picks_the_object(started):
    tracker = started(target=(45, 85))
    assert_on_the_disc(tracker.first, 0)
    assert_on_the_disc(tracker.update(frame(1)), 1)


def test_a_target_that_vanishes_coasts_is_lost_and_is_found_again(started):
    tracker = started()
    tracks = [tracker.update(frame(index, visible=False)) for index in range(1, 8)]
    assert [track.status for track in tracks] == ["coasting"] * 5 + ["lost"] * 2
    assert tracks[4].box is not None
    assert (tracks[-1].box, tracks[-1].mask) == (None, None)
    assert tracks[-1].unseen_for == pytest.approx(0.7)
    assert_on_the_disc(tracker.update(frame(8)), 8)


@pytest.mark.parametrize("failure", [BLACK, None], ids=["black", "missing"])
@pytest.mark.parametrize("modality", ["thermal", "event", "depth"])
def test_the_second_stream_carries_the_track_when_rgb_fails(started, modality, failure):
    tracker = started(modality)
    for index in range(1, 4):
        track = tracker.update(frame(index, rgb=failure))
        assert_on_the_disc(track, index)
        assert track.streams == (modality,)
    assert_on_the_disc(tracker.update(frame(4, **{modality: None})), 4)


def test_a_hidden_targets_box_turns_with_the_camera(started):
    tracker = started()
    for index in range(1, 5):
        track = tracker.update(Frame(np.roll(toy_scene.WALL, 12 * index, axis=1)))
    assert track.status == "coasting"
    assert track.box == pytest.approx(true_box(0).shifted(48, 0), abs=3)


@pytest.mark.parametrize("certainty", [0.9, 0.2])
def test_a_sure_head_stands_in_for_a_mask_that_is_partly_hidden(started, certainty):
    class Scripted:
        """The real network, but with a doubtful mask and a head that answers the prediction."""

        def run(self, step):
            estimate = engine.runtime.run(step)
            if not step.guidance.is_predicted:
                return estimate
            quality, sure = torch.tensor([[0.6], [certainty]])
            return estimate._replace(
                corners=step.guidance.expected, quality=quality, certainty=sure
            )

        device = torch.device("cpu")

    engine, hidden = started()._engine, frame(0)
    tracker = Tracker(replace(engine, runtime=Scripted()))
    tracker.start(frame(0), true_box(0))
    hidden.rgb[int(true_box(0).center[1]) + 4 :] = 90
    track = tracker.update(hidden)
    assert track.score == pytest.approx(certainty)
    assert (track.box == pytest.approx(true_box(0), abs=0.01)) == (certainty > 0.5)


def test_frozen_thermal_does_not_hold_the_box_in_the_dark(started):
    tracker, frozen = started("thermal"), frame(0).thermal
    tracks = [tracker.update(frame(index, rgb=BLACK, thermal=frozen)) for index in range(1, 11)]
    assert tracks[-1].status == "lost"


def test_rgb_alone_is_lost_in_the_dark_and_ignores_other_streams(started):
    tracker = started("rgb")
    assert [tracker.update(frame(index, rgb=BLACK)) for index in range(1, 7)][-1].status == "lost"


@pytest.mark.parametrize("is_misled", [False, True])
def test_rgb_reviews_what_thermal_followed_in_the_dark(started, is_misled):
    def scene(index):
        """Thermal may show a warm thing that stays where the light failed, and not the disc."""
        thermal = frame(min(index, 4) if is_misled else index).thermal + np.uint16(index)
        return frame(index, thermal=thermal, **({"rgb": BLACK} if 4 <= index < 16 else {}))

    tracker = started("thermal")
    tracks = {index: tracker.update(scene(index)) for index in range(1, 22)}
    assert_on_the_disc(tracks[15], 4 if is_misled else 15)
    assert all(tracks[index].status == "tracking" for index in range(16, 22))
    assert_on_the_disc(tracks[21], 21)


def test_the_first_mask_ends_at_the_marked_box(started):
    box = true_box(0)._replace(w=30)
    rows, columns = np.nonzero(started(target=box).first.mask)
    assert (columns.min(), columns.max() + 1) == pytest.approx(box.corners[::2], abs=1.5)
    assert np.ptp(rows) > 0.8 * box.h


@pytest.mark.parametrize("place", [10, 11, 12])
def test_a_target_at_the_crops_edge_after_a_gap_in_the_frames_is_followed_whole(started, place):
    tracker = started()
    for step in range(3):
        track = tracker.update(frame(place + step, stamp=2 + step / toy_scene.FPS))
    assert_on_the_disc(track, place + 2)


def test_a_stream_that_was_dark_at_the_start_is_learnt_later(started):
    tracker = started("thermal", frame(0, rgb=BLACK))
    for index in range(1, 11):
        tracker.update(frame(index))
    assert_on_the_disc(tracker.update(frame(11, thermal=None)), 11)


def test_depth_gives_position_velocity_and_a_box(started):
    tracker = started("depth")
    track = [tracker.update(frame(index)) for index in range(1, 6)][-1]
    metres_a_pixel = toy_scene.DISC_DEPTH / toy_scene.CAMERA.fx
    x = (true_box(5).center[0] - 0.5 - toy_scene.CAMERA.cx) * metres_a_pixel
    assert track.position == pytest.approx((x, 0, toy_scene.DISC_DEPTH), abs=0.02)
    speed = toy_scene.SPEED * toy_scene.FPS * metres_a_pixel
    assert track.velocity == pytest.approx((speed, 0, 0), abs=0.15)
    assert track.box3d.extent == pytest.approx((0.4, 0.4, 0), abs=0.05)


def test_depth_keeps_a_twin_that_passes_in_front_out_of_the_mask(started):
    tracker = started("depth")
    for index in range(1, 11):
        twin = true_box(13 - 1.5 * index).shifted(0, 14)
        track = tracker.update(frame(index, twin=twin))
        assert track.position[2] == pytest.approx(toy_scene.DISC_DEPTH, abs=0.05)
        if track.mask is not None:
            assert track.mask[toy_scene.disc(twin)].mean() < 0.2
    assert_on_the_disc(track, 10)


def test_spawned_trackers_are_independent_and_deterministic(started):
    first = started("thermal")
    second, other = first.spawn(), first.spawn()
    second.start(frame(0, stamp=1.7e9), true_box(0))
    other.start(frame(9), true_box(9))
    for index in 1, 2:
        other.update(frame(9))
        later = second.update(frame(index, stamp=1.7e9 + index / toy_scene.FPS))
        track = first.update(frame(index))
        assert (track.box, track.score) == (later.box, later.score)


def test_it_survives_empty_frames_a_clock_that_jumps_back_and_a_new_resolution(started):
    tracker = started()
    assert tracker.update(Frame()).status == "coasting"
    assert_on_the_disc(tracker.update(frame(1, stamp=5.0)), 1)
    assert_on_the_disc(tracker.update(frame(2, stamp=0.0)), 2)
    track = tracker.update(Frame(cv2.resize(frame(3).rgb, None, fx=3, fy=3)))
    assert track.box.iou(Box(*(3 * value for value in true_box(3)))) > 0.75


@pytest.mark.parametrize(
    ("first", "target", "complaint"),
    [
        (frame(0), Box(10, 10, 0, 5), "is empty"),
        (frame(0), Box(10, 10, float("nan"), 5), "is empty"),
        (frame(0), Box(500, 10, 20, 20), "outside the 240x180 image"),
        (frame(0), Box(0.2, 0.4, 0.2, 0.2), "not fractions"),
        (frame(0), (-1, 4), "outside"),
        (frame(0), (1, 2, 3), "not 3 numbers"),
        (frame(0, rgb=None), true_box(0), "no image"),
        (Frame(BLACK), true_box(0), "nothing can be made out"),
        (Frame(BLACK), (50, 90), "nothing can be made out"),
    ],
)
def test_a_bad_start_is_refused_and_keeps_the_old_target(started, first, target, complaint):
    tracker = started()
    with pytest.raises(TrackerError, match=complaint):
        tracker.start(first, target)
    assert_on_the_disc(tracker.update(frame(1)), 1)


def test_update_needs_a_target(started):
    with pytest.raises(TrackerError, match="call start"):
        started().spawn().update(frame(0))


def test_a_lost_target_is_found_again_anywhere_in_the_image(started):
    tracker = started()
    for index in range(1, 10):
        assert tracker.update(frame(index, visible=False)).status != "tracking"
    returned = (frame(26, stamp=index / toy_scene.FPS) for index in range(10, 16))
    track = next(filter(lambda each: each.status != "lost", map(tracker.update, returned)))
    assert_on_the_disc(track, 26)


def test_a_target_that_leaves_over_the_edge_is_followed_whole_when_it_comes_back(started):
    tracker = started(first=frame(25, stamp=0.0), target=true_box(25))
    places = [*range(26, 42), *range(42, 22, -1)]
    tracks = [tracker.update(frame(x, stamp=n / toy_scene.FPS)) for n, x in enumerate(places, 1)]
    assert tracks[places.index(42)].status == "lost"
    assert_on_the_disc(tracks[-1], places[-1])


def test_a_target_that_is_elsewhere_when_a_bag_loops_is_found_at_once(started):
    tracker = started(first=frame(26), target=true_box(26))
    assert_on_the_disc(tracker.update(frame(0)), 0)


def test_a_twin_that_was_there_all_along_is_not_taken_for_the_lost_target(started):
    twin = true_box(27).shifted(0, 60)
    tracker = started(first=frame(0, twin=twin))
    tracks = [tracker.update(frame(index, visible=False, twin=twin)) for index in range(1, 15)]
    assert {track.status for track in tracks[5:]} == {"lost"}


def test_thermal_that_parallax_shifts_still_gives_boxes_in_rgbs_pixels(started):
    def shifted(index, **streams):
        return frame(index, thermal=np.roll(frame(index).thermal, 13, axis=1), **streams)

    tracker = started("thermal", shifted(0))
    for index in 1, 2:
        assert_on_the_disc(tracker.update(shifted(index, rgb=BLACK)), index)


def test_a_hot_neighbour_and_pixels_outside_the_view_leave_the_target_its_contrast():
    thermal = frame(0).thermal
    thermal[:30, 150:], thermal[150:] = 40_000, 0
    region = Box(0, 0, *frame(0).size)
    patch = patch_of(thermal, Modality.THERMAL, region, region.relative(true_box(0)))
    assert int(patch[90, 50]) - int(patch[90, 150]) > 60


def test_a_target_that_leaves_depths_view_keeps_its_direction_and_range(started):
    tracker = started("depth")
    for index in range(1, 6):
        partial = frame(index)
        partial.depth[:, 75:] = 0
        track = tracker.update(partial)
    pixel = toy_scene.CAMERA.project(np.array([track.position]))[0]
    assert pixel == pytest.approx(true_box(5).center, abs=2)
    assert (track.position[2], track.box3d) == (pytest.approx(toy_scene.DISC_DEPTH, abs=0.02), None)


def test_thermal_that_saw_only_glass_at_the_start_learns_the_target_later(started):
    def scene(index, **streams):
        return frame(index / 2, stamp=index / toy_scene.FPS, **streams)

    behind_glass = frame(0)
    behind_glass.thermal[true_box(0).slices(behind_glass.size)] = 6800
    tracker = started("thermal", behind_glass)
    for index in range(1, 45):
        tracker.update(scene(index))
    for index in range(45, 49):
        track = tracker.update(scene(index, rgb=BLACK))
    assert_on_the_disc(track, 24)


def test_a_twin_far_off_has_to_wait_for_the_target_to_come_out(started):
    tracker, twin = started(), true_box(27)
    for index in range(1, 12):
        hidden = frame(index, visible=False, twin=twin if index > 5 else None)
        assert tracker.update(hidden).status != "tracking"
    assert_on_the_disc(tracker.update(frame(3, twin=twin, stamp=1.2)), 3)
