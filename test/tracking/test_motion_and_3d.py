import cv2
import numpy as np
import pytest
import toy_scene
from hypothesis import given
from hypothesis import strategies as st

from multimodal_tracker.core.box import Box, Size
from multimodal_tracker.core.camera import transform_points
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.tracking import surface
from multimodal_tracker.tracking.egomotion import EgoMotion
from multimodal_tracker.tracking.motion import BoxMotion, Measurement, search_region
from multimodal_tracker.tracking.position import PositionFilter

sizes = st.builds(Size, st.integers(8, 2000), st.integers(8, 2000))
boxes = st.builds(Box, *[st.floats(-500, 2500)] * 2, *[st.floats(2, 1500)] * 2)
rotations = st.tuples(*[st.floats(-3, 3)] * 3).map(lambda axis: cv2.Rodrigues(np.array(axis))[0])


@given(boxes, sizes, st.floats(2, 8))
def test_a_search_region_is_whole_pixels_of_the_image_and_covers_the_box(box, size, factor):
    region = search_region(box, factor, size)
    assert all(isinstance(value, int) for value in region)
    assert region.clipped(size) == region
    visible = box.clipped(size)
    assert region.intersection(visible).area == pytest.approx(visible.area, abs=1e-6)


def walked(frames):
    motion = BoxMotion(Box(0, 0, 20, 40), mask_area=500)
    for index in range(1, frames + 1):
        motion.correct(Measurement(Box(2 * index, 0, 20, 40), 500, 0.7), 0.1)
    return motion


def test_steady_motion_is_predicted():
    assert walked(60).predict(0.5) == pytest.approx(Box(130, 0, 20, 40), abs=0.1)


@pytest.mark.parametrize("stride", [1, 3, 5])
def test_velocity_is_learnt_as_soon_from_fewer_frames(stride):
    motion = BoxMotion(Box(0, 0, 40, 40), mask_area=500)
    for index in range(stride, 16, stride):
        motion.correct(Measurement(Box(index, 0, 40, 40), 500, 0.7), stride / 30)
    assert motion.predict(1).x - motion.predict(0).x == pytest.approx(24, abs=1)


def test_a_mask_that_swallows_a_neighbour_is_doubted():
    motion, merged = walked(60), Box(122, 0, 45, 40)
    assert not motion.is_pure(Measurement(merged, 1000, 0.7), 0.1)
    assert motion.correct(Measurement(merged, 1000, 0.7), 0.1).w < 30
    assert motion.predict(0.1) == pytest.approx(Box(124, 0, 20, 40), abs=1)


def test_a_body_that_bends_keeps_its_measured_box():
    bent = Box(115, 15, 36, 25)
    assert walked(60).correct(Measurement(bent, 500, 0.7), 0.1) == pytest.approx(bent)


def panned(pixels, **streams):
    return Frame(np.roll(toy_scene.WALL, pixels, (1, 0))[20:-20, 20:-20], **streams)


@given(st.integers(-15, 15), st.integers(-15, 15))
def test_the_cameras_pan_is_read_from_the_picture(across, down):
    shift = EgoMotion(panned((0, 0))).shift(panned((across, down)), Box(0, 0, 9, 9))
    assert shift == pytest.approx((across, down), abs=1)


def test_a_blank_or_unrelated_picture_shows_no_pan():
    noise = np.random.default_rng(0).integers(0, 255, (140, 200, 3), np.uint8)
    for picture in noise, 0 * noise:
        assert not EgoMotion(panned((0, 0))).shift(Frame(picture), Box(0, 0, 9, 9)).any()


@given(st.floats(-0.3, 0.3), st.floats(-0.5, 0.5), st.floats(1.5, 8))
def test_poses_move_a_box_as_a_still_thing_at_its_distance_moves(turn, sideways, metres):
    pose, camera, box = np.eye(4), toy_scene.CAMERA, Box(100, 60, 20, 20)
    pose[:3, :3], pose[0, 3] = cv2.Rodrigues(np.array([0, turn, 0]))[0], sideways
    first, second = (panned((0, 0), intrinsics=camera, camera_pose=x) for x in (np.eye(4), pose))
    moved = box.center + EgoMotion(first).shift(second, box, metres)
    ray = pose[:3, :3] @ camera.back_project(moved[None], np.ones(1))[0]
    point = camera.back_project(np.array([box.center]), np.array([metres]))[0]
    assert np.cross(ray, point - pose[:3, 3]) == pytest.approx(0, abs=1e-4)


def test_a_steady_pan_is_no_jolt_but_its_end_is():
    camera, box = EgoMotion(panned((0, 0))), Box(0, 0, 9, 9)
    for step in range(1, 40):
        jolt = camera.jolt(panned((5 * step, 0)), box, None, 0.1)
        camera.settle()
    assert jolt == pytest.approx((0, 0), abs=0.7)
    assert camera.jolt(panned((5 * step, 0)), box, None, 0.1) == pytest.approx((-5, 0), abs=0.7)


@given(rotations)
def test_a_still_target_has_no_velocity_however_the_camera_moves(rotation):
    position_filter, in_the_world = PositionFilter(max_coast=0.5), np.array([1.0, 2.0, 3.0])
    for step in range(5):
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = np.linalg.matrix_power(rotation, step), (0.3 * step, 0, 0)
        seen = transform_points(np.linalg.inv(pose), in_the_world)
        result = position_filter.update(seen, pose, 0.1)
    assert result.position == pytest.approx(seen)
    assert result.velocity == pytest.approx((0, 0, 0), abs=1e-9)
    assert np.linalg.eigvalsh(result.covariance).min() > 0


@pytest.mark.parametrize("dt", [0.1, 0.8])
def test_a_position_has_a_velocity_at_any_frame_rate_and_expires(dt):
    position_filter = PositionFilter(max_coast=0.5)
    for step in range(12):
        result = position_filter.update(np.array([step * dt, 0, 2]), None, dt)
    assert result.velocity == pytest.approx((1, 0, 0), abs=0.01)
    coasted = position_filter.update(None, None, 0.4)
    assert coasted.position == pytest.approx((11 * dt + 0.4, 0, 2), abs=0.01)
    assert coasted.covariance[0, 0] > result.covariance[0, 0]
    assert position_filter.update(None, None, 0.2).position is None


def test_a_loose_mask_and_holes_do_not_move_the_surface():
    frame, box = toy_scene.frame(0), toy_scene.true_box(0)
    frame.depth[85:90, 40:60] = [[0], [np.nan], [np.inf], [-1], [0]]
    points = surface.surface_points(frame, box, np.ones(frame.depth.shape, bool))
    assert set(points[:, 2]) == {toy_scene.DISC_DEPTH}


@given(rotations)
def test_the_oriented_box_fits_a_slab_at_any_angle(rotation):
    extent = np.array([1.6, 0.5, 0.1])
    slab = np.random.default_rng(0).uniform(-0.5, 0.5, (800, 3)) * extent
    box = surface.oriented_box(np.vstack([slab, [[0, 3, 3]]]) @ rotation.T + (0, 0, 4))
    assert box.extent == pytest.approx(extent, abs=0.08)
    assert box.center == pytest.approx((0, 0, 4), abs=0.04)
    assert abs(box.rotation[:, 0] @ rotation[:, 0]) > 0.99
    assert np.linalg.det(box.rotation) == pytest.approx(1)


def test_points_in_one_place_give_a_box_of_no_size():
    assert surface.oriented_box(np.ones((20, 3))).extent == (0, 0, 0)


def test_a_target_that_halves_its_distance_every_second_is_not_doubted():
    motion = BoxMotion(Box.from_center(300, 200, 20, 40), mask_area=500)
    for step in range(1, 20):
        scale = 2 ** (step / 10)
        box = Box.from_center(300, 200, 20 * scale, 40 * scale)
        assert motion.is_pure(Measurement(box, 500 * scale**2, 0.7), 0.1)
        assert motion.correct(Measurement(box, 500 * scale**2, 0.7), 0.1) == pytest.approx(box)


def test_a_thin_target_that_turns_is_soon_expected_in_its_new_shape():
    motion, upright = BoxMotion(Box(0, 32, 80, 16), mask_area=1000), Box(32, 0, 16, 80)
    for _ in range(5):
        motion.correct(Measurement(upright, 1000, 0.9), 0.03)
    assert motion.predict(0.03).iou(upright) > 0.5


def test_a_target_that_nears_while_the_camera_pans_ever_faster_is_kept_up_with():
    motion = BoxMotion(Box(0, 0, 30, 30), mask_area=700)
    for step in range(1, 20):
        side = 30 * 1.03**step
        seen = Measurement(Box(0.5 * step**2, 3 * step, side, side), 700 * (side / 30) ** 2, 0.9)
        assert motion.correct(seen, 1 / 30) == pytest.approx(seen.box)
