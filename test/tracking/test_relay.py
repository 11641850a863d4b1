import gc
import weakref
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from multimodal_tracker import Box, Frame, Intrinsics
from multimodal_tracker.core.box import size_of
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.track import Box3D, Status, Track
from multimodal_tracker.tracking.motion import BoxMotion, Measurement
from multimodal_tracker.tracking.relay import Relay
from multimodal_tracker.tracking.relay.course import MAX_UNCONFIRMED
from multimodal_tracker.tracking.relay.relay import MAX_KEPT_FRAMES

WIDTH, HEIGHT, FPS, MAX_COAST = 320, 240, 30, 0.5
CAMERA = Intrinsics(300, 300, 159.5, 119.5)
DIAMETER = 0.3
BLACK = np.zeros((HEIGHT, WIDTH, 3), np.uint8)


def texture(seed, cell, low, high):
    noise = np.random.default_rng(seed).integers(low, high, (HEIGHT // cell, WIDTH // cell, 3))
    return cv2.resize(noise.astype(np.uint8), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)


WALL, SKIN = texture(0, 8, 20, 160), texture(1, 5, 90, 250)


def scene(index, position=None, leader=Modality.RGB, **overrides):
    """A textured ball before a textured wall, and its exact track. It goes right, 3 px a frame."""
    position = np.array(position or (-0.6 + 0.02 * index, 0.0, 2.0))
    x, y = CAMERA.project(position[None])[0]
    side, zoom = CAMERA.fx * DIAMETER / position[2], 2 / position[2]
    skin = cv2.warpAffine(
        SKIN, np.array([[zoom, 0, x - 160 * zoom], [0, zoom, y - 120 * zoom]]), (WIDTH, HEIGHT)
    )
    rows, columns = np.indices((HEIGHT, WIDTH))
    mask = np.hypot(columns - x, rows - y) < side / 2
    rgb = np.where(mask[..., None], skin, WALL)
    streams = {
        "rgb": rgb,
        "thermal": 7000 + rgb[..., 2].astype(np.uint16),
        "depth": np.where(mask, position[2], 5).astype(np.float32),
    }
    frame = Frame(**{**streams, "intrinsics": CAMERA, "stamp": index / FPS, **overrides})
    box = Box.from_center(x + 0.5, y + 0.5, side, side)
    box3d = Box3D(tuple(position + np.array([0, 0, 0.1])), (DIAMETER,) * 3, np.eye(3))
    motion = {"velocity": (0.0, 0.0, 0.0), "covariance": np.eye(6), "streams": (leader,)}
    return frame, Track(Status.TRACKING, 0.9, box, mask, tuple(position), box3d, **motion)


def started(*arguments, **options):
    return Relay(*scene(0, *arguments, **options), MAX_COAST)


def carried(relay, indices, **overrides):
    return [relay.carry(scene(index, **overrides)[0]) for index in indices]


@settings(max_examples=20)
@given(st.floats(-0.15, 0.15), st.floats(-0.12, 0.12), st.floats(-0.08, 0.08))
def test_the_box_and_the_position_follow_shift_and_scale(dx, dy, dz):
    relay = started((0, 0, 2))
    for index in range(1, 4):
        frame, truth = scene(index, (index * dx, index * dy, 2 + index * dz))
        track = relay.carry(frame)
        assert (track.status, track.mask) == (Status.TRACKING, None)
        assert track.box.iou(truth.box) > 0.92
        assert track.position == pytest.approx(truth.position, abs=0.01)
        assert track.box3d.center == pytest.approx(truth.box3d.center, abs=0.01)


def test_a_late_result_is_carried_to_the_newest_frame():
    frame, track = scene(0)
    relay = Relay(frame, replace(track, box=track.box.shifted(0, 20), mask=None), MAX_COAST)
    carried(relay, [1, 2])
    leg = relay.take()
    assert (leg.frame.stamp, leg.expected, relay.take()) == (2 / FPS, relay.track.box, None)
    assert carried(relay, range(3, 8))[-1].box.iou(scene(7)[1].box) < 0.5
    relay.correct(leg, scene(2)[1])
    assert relay.track.box.iou(scene(7)[1].box) > 0.92
    assert relay.take().expected == relay.track.box


def test_a_network_that_keeps_up_gives_its_own_tracks():
    relay = started()
    for index in (1, 2):
        frame, truth = scene(index)
        relay.carry(frame)
        assert relay.keeps_up
        relay.correct(relay.take(), truth)
        assert relay.track is truth
    carried(relay, [3, 4])
    assert not relay.keeps_up


@pytest.mark.parametrize(
    "streams",
    [
        {"rgb": BLACK, "depth": None},
        {"rgb": None, "thermal": None},
        {"thermal": scene(0)[0].thermal, "leader": Modality.THERMAL},
    ],
    ids=["black rgb", "depth alone", "frozen thermal"],
)
def test_a_healthy_stream_carries_the_box(streams):
    track = carried(started(**streams), range(1, 5), **streams)[-1]
    assert track.status == Status.TRACKING
    assert track.box.iou(scene(4)[1].box) > 0.8


def test_in_the_dark_a_slow_thermal_camera_is_enough():
    def dark(index):
        missing = {"thermal": None} if index % 3 else {}
        return scene(index, leader=Modality.THERMAL, rgb=BLACK, depth=None, **missing)

    relay = Relay(*dark(0), MAX_COAST)
    for index in range(1, 5):
        relay.carry(dark(index)[0])
    leg = relay.take()
    assert leg.frame.stamp == 3 / FPS
    relay.correct(leg, dark(3)[1])
    relay.correct(relay.take(), Track(Status.COASTING, 0.0, dark(3)[1].box))
    tracks = [relay.carry(dark(index)[0]) for index in (5, 6, 7)]
    assert [each.status for each in tracks] == ["coasting", "tracking", "coasting"]
    assert tracks[-1].box.iou(dark(7)[1].box) > 0.9


def test_without_images_it_coasts_and_is_then_lost():
    relay = started()
    carried(relay, range(1, 5))
    tracks = [relay.carry(Frame(stamp=index / FPS)) for index in range(5, 22)]
    assert {each.status for each in tracks[:14]} == {Status.COASTING}
    assert tracks[5].box.iou(scene(10)[1].box) > 0.85
    assert (tracks[-1].status, tracks[-1].box, tracks[-1].position) == (Status.LOST, None, None)
    assert tracks[-1].unseen_for == pytest.approx(17 / FPS)


@pytest.mark.parametrize("status", [Status.COASTING, Status.LOST])
def test_flow_never_overrules_a_network_that_does_not_see_the_target(status):
    relay = started()
    carried(relay, [1])
    box = scene(1)[1].box if status == Status.COASTING else None
    relay.correct(relay.take(), Track(status, 0.1, box, unseen_for=0.2))
    assert carried(relay, [2])[0].status == status
    leg = relay.take()
    assert leg.expected is None
    assert carried(relay, [12])[0].status == Status.LOST
    relay.correct(leg, scene(2)[1])
    assert relay.track.box.iou(scene(12)[1].box) > 0.9


def test_a_stalled_network_loses_the_target_and_few_frames_are_kept():
    relay, frames, statuses = started(), weakref.WeakSet(), {}
    for index in range(1, 30):
        frame, _ = scene(index, stamp=index / 10)
        frames.add(frame)
        statuses[frame.stamp] = relay.carry(frame).status
    assert statuses[MAX_UNCONFIRMED] == Status.TRACKING
    assert statuses[MAX_UNCONFIRMED + 0.1] == Status.COASTING
    assert statuses[MAX_UNCONFIRMED + MAX_COAST + 0.1] == Status.LOST
    gc.collect()
    assert len(frames) <= MAX_KEPT_FRAMES + 1


@pytest.mark.parametrize("stamps", [(None,) * 3, (0.0,) * 3, (0.03, -90.0, -89.97)])
def test_stamps_may_be_missing_stuck_or_jump_back(stamps):
    relay = started()
    relay.carry(scene(1, stamp=stamps[0])[0])
    leg = relay.take()
    for index in (2, 3):
        relay.carry(scene(index, stamp=stamps[index - 1])[0])
    relay.correct(leg, scene(1)[1])
    assert relay.track.box.iou(scene(3)[1].box) > 0.92


@pytest.mark.parametrize("scale", [(0.5, 0.5), (6, 4.5)])
def test_the_resolution_may_change(scale):
    frame, truth = scene(2)
    rgb = cv2.resize(frame.rgb, None, fx=scale[0], fy=scale[1])
    track = started().carry(Frame(rgb, intrinsics=CAMERA.scaled(*scale), stamp=frame.stamp))
    assert track.box.iou(Box(*np.tile(scale, 2) * truth.box)) > 0.9
    assert track.position == pytest.approx(truth.position, abs=0.01)


def test_an_unseen_target_stays_put_while_the_camera_moves():
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(np.array([0, 0.1, 0]))[0], (0.2, 0, 0.3)
    frame, first = scene(0, (0, 0, 2), camera_pose=np.eye(4))
    relay = Relay(frame, replace(first, velocity=(1.0, 0.0, 0.0)), MAX_COAST)
    track = relay.carry(Frame(BLACK, stamp=0.1, camera_pose=pose))
    assert (pose @ [*track.position, 1])[:3] == pytest.approx((0.1, 0, 2))
    assert pose[:3, :3] @ track.velocity == pytest.approx((1, 0, 0))
    assert pose[:3, :3] @ track.box3d.rotation == pytest.approx(np.eye(3))
    assert track.covariance[0, 0] > first.covariance[0, 0]


def test_an_occluders_depth_is_not_the_targets():
    near = np.full((HEIGHT, WIDTH), 1, np.float32)
    assert carried(started(), [1], depth=near)[0].position[2] == pytest.approx(2)


@pytest.mark.filterwarnings("error")
@settings(max_examples=40)
@given(st.tuples(*[st.floats(0, 0.99)] * 2, *[st.floats(0.001, 1)] * 2), st.integers(0, 99))
def test_any_box_on_any_frames_stays_inside_the_image(fractions, seed):
    rng = np.random.default_rng(seed)
    frame, track = scene(0)
    box = Box(*np.multiply(fractions, frame.size * 2)).clipped(frame.size)
    relay = Relay(frame, replace(track, box=box), MAX_COAST)
    for index in range(1, 4):
        rgb = np.roll(frame.rgb, rng.integers(-40, 40, 2), (0, 1))[:: rng.choice([1, 1, 3, 240])]
        depth = rng.choice(np.float32([0, np.nan, np.inf, 2]), rgb.shape[:2])
        track = relay.carry(Frame(rgb, depth=depth, intrinsics=CAMERA, stamp=index / FPS))
        if track.status != Status.LOST:
            assert track.box.clipped(size_of(rgb)) == pytest.approx(track.box)
            assert np.isfinite(track.position).all()


def bar(paint, x, degrees):
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    cv2.fillConvexPoly(mask, cv2.boxPoints(((x, 120), (70, 20), degrees)).round().astype(int), 1)
    skin = cv2.warpAffine(paint, cv2.getRotationMatrix2D((x, 120), -degrees, 1), (WIDTH, HEIGHT))
    frame = Frame(np.where(mask[..., None], skin, WALL))
    return frame, Track(Status.TRACKING, 1, Box(*cv2.boundingRect(mask)), mask > 0)


def test_a_plain_target_as_grey_as_the_wall_is_followed_by_its_colour():
    red = np.full_like(WALL, (220, 40, 40))
    frame, truth = bar(red, 125, 0)
    assert Relay(*bar(red, 100, 0), MAX_COAST).carry(frame).box.iou(truth.box) > 0.8


def test_the_box_changes_shape_as_the_target_turns():
    relay = Relay(*bar(SKIN, 160, 0), MAX_COAST)
    for degrees in range(6, 31, 6):
        frame, truth = bar(SKIN, 160, degrees)
        assert relay.carry(frame).box.iou(truth.box) > 0.8


@pytest.mark.parametrize(("score", "moved"), [(0.9, 4), (0.5, 0)])
def test_steering_ignores_creep_off_a_target_that_may_be_hidden(score, moved):
    motion = BoxMotion(box := Box(0, 0, 20, 20), 400)
    motion.correct(Measurement(box, 400, score), 0.1)
    motion.steer(box.shifted(6, -6), 0.1)
    assert motion.predict(0.1) == pytest.approx(box.shifted(moved, -moved))


def test_steering_follows_a_jolt_and_teaches_the_velocity():
    motion = BoxMotion(Box(0, 0, 20, 20), 400)
    motion.steer(Box(50, 0, 20, 20), 0.1)
    assert 40 < motion.predict(0.1).x < 50 < motion.predict(0.2).x
