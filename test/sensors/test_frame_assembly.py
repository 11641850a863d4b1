import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings.samples import HEIGHT, WIDTH, camera_info, image_message, picture

from multimodal_tracker.core.box import Size
from multimodal_tracker.core.camera import Intrinsics, transform_points
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.sensors.assembly import FrameAssembler
from multimodal_tracker.sensors.camera_info import intrinsics_from
from multimodal_tracker.sensors.poses import pose_matrix, pose_values
from multimodal_tracker.sensors.registration import register_depth
from multimodal_tracker.sensors.settings import SensorSettings
from multimodal_tracker.sensors.stamps import nanoseconds_from

SIZE = Size(WIDTH, HEIGHT)
CAMERA = Intrinsics(50, 50, 31.5, 23.5)


def rigid(turn, shift):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(np.array(turn, float))[0], shift
    return pose


def vectors(limit):
    return st.tuples(*[st.floats(-limit, limit)] * 3)


@given(vectors(3.2), vectors(10))
def test_a_pose_survives_its_quaternion(turn, shift):
    pose = rigid(turn, shift)
    np.testing.assert_allclose(pose_matrix(pose_values(pose)), pose, atol=1e-9)


@given(st.integers(0, 2 * 10**18))
def test_a_stamp_survives_nanoseconds(nanoseconds):
    seconds = nanoseconds / 10**9
    assert nanoseconds_from(seconds) / 10**9 == seconds


def test_camera_info_follows_resizing_binning_and_cropping():
    info = camera_info(100.0, (128, 96))
    assert intrinsics_from(info, SIZE) == CAMERA
    info.binning_x = info.binning_y = 2
    assert intrinsics_from(info, SIZE) == CAMERA
    info.roi.x_offset, info.roi.width, info.roi.height = 20, 40, 96
    assert intrinsics_from(info, Size(20, 48)) == Intrinsics(50, 50, 21.5, 23.5)


def test_only_raw_images_are_distorted():
    info = camera_info()
    info.d[0], info.p[0] = 0.1, 40
    assert intrinsics_from(info, SIZE).distortion == (0.1, 0, 0, 0, 0)
    assert intrinsics_from(info, SIZE, rectified=True) == Intrinsics(40, 50, 31.5, 23.5)


def test_camera_info_that_does_not_describe_the_image():
    assert intrinsics_from(camera_info(0.0), SIZE) is None
    with pytest.raises(InputError, match="64x48 images, which cannot be rescaled to 64x36"):
        intrinsics_from(camera_info(), Size(64, 36))
    info = camera_info()
    info.distortion_model = "equidistant"
    with pytest.raises(InputError, match="equidistant"):
        intrinsics_from(info, SIZE)


@given(vectors(0.05), vectors(0.1), st.sampled_from([0.5, 1, 3]), st.sampled_from([0, -0.1]))
def test_a_registered_wall_is_where_the_colour_camera_sees_it(turn, shift, zoom, bend):
    depth_to_color, size = rigid(turn, shift), Size(int(WIDTH * zoom), int(HEIGHT * zoom))
    camera = Intrinsics(80, 80, 31.5, 23.5, (bend, 0, 0, 0)).scaled(zoom, zoom)
    normal = np.array([0.3, 0.1, 1.0])  # the wall is normal . point = 2
    rays = CAMERA.back_project(np.indices(SIZE).reshape(2, -1).T, np.ones(WIDTH * HEIGHT))
    depth = (2 / (rays @ normal)).reshape(SIZE).T
    registered = register_depth(depth, CAMERA, camera, depth_to_color, size)
    points = camera.back_project(np.indices(size).reshape(2, -1).T, registered.T.ravel())
    on_wall = transform_points(np.linalg.inv(depth_to_color), points) @ normal
    np.testing.assert_allclose(on_wall, 2, atol=0.04)  # the wall's slope over two pixels


def test_the_nearer_surface_hides_the_farther_and_leaves_a_shadow():
    depth = np.full((HEIGHT, WIDTH), 5, np.float32)
    depth[:, 20:30] = 1
    row = register_depth(depth, CAMERA, CAMERA, rigid((0, 0, 0), (0.1, 0, 0)), SIZE)[10]
    assert row[20:36].tolist() == [5, *[0] * 4, *[1] * 10, 5]


def assemble(modality, message, infos=(), transform=None, **settings):
    assembler = FrameAssembler(SensorSettings(**settings), lambda *_: transform, {})
    assembler.camera_info.update(infos)
    return assembler.assemble(
        {modality: message, Modality.RGB: image_message(picture(0), "rgb8")}, 1
    )


def depth_message(frame_id="camera", shape=(HEIGHT, WIDTH), value=2.0):
    return image_message(np.full(shape, value, np.float32), "32FC1", frame_id=frame_id)


def test_depth_in_another_frame_is_registered_or_left_out():
    message = depth_message("depth")
    infos = dict.fromkeys([Modality.RGB, Modality.DEPTH], camera_info())
    frame, problems = assemble(Modality.DEPTH, message, infos, rigid((0, 0, 0), (0, 0, -0.5)))
    assert (frame.depth[24, 32], frame.intrinsics, problems) == (1.5, CAMERA, [])
    frame, problems = assemble(Modality.DEPTH, message, infos)
    assert list(frame.images) == [Modality.RGB]
    assert "needs a transform" in problems[0]
    assert assemble(Modality.DEPTH, message, depth_registered=True).frame.depth[24, 32] == 2


def test_depth_can_be_added_to_a_frame_later():
    assembler = FrameAssembler(SensorSettings(), lambda *_: rigid((0, 0, 0), (0, 0, -0.5)), {})
    assembler.camera_info.update(dict.fromkeys([Modality.RGB, Modality.DEPTH], camera_info()))
    rgb = {Modality.RGB: image_message(picture(0), "rgb8")}
    depth = {Modality.DEPTH: depth_message("depth")}
    later = assembler.completed(assembler.assemble(rgb, 1, np.eye(4)).frame, depth).frame
    np.testing.assert_equal(vars(later), vars(assembler.assemble(rgb | depth, 1, np.eye(4)).frame))


@pytest.mark.parametrize("hole", [0, np.nan, np.inf, -1, 65535])
@pytest.mark.parametrize("frame_id", ["camera", "depth"])
def test_holes_are_never_blended_into_resized_or_registered_depth(hole, frame_id):
    depth = np.full((24, 32), 2, np.float32)
    depth[8:16, 8:16] = hole
    infos = {Modality.RGB: camera_info(), Modality.DEPTH: camera_info(frame_id=frame_id)}
    message = image_message(depth, "32FC1", frame_id=frame_id)
    known = infos if frame_id == "depth" else {}
    frame, _ = assemble(Modality.DEPTH, message, known, rigid((0, 0, 0), (0.1, 0, 0)))
    assert np.unique(frame.depth).tolist() == [0, 2]
    assert not frame.depth[20:28, 22:30].any()


def test_registered_depth_of_another_resolution_is_resized():
    assert (assemble(Modality.DEPTH, depth_message(shape=(24, 32))).frame.depth == 2).all()


@pytest.mark.parametrize(
    ("modality", "message", "cause"),
    [
        (Modality.DEPTH, depth_message(value=1500), "set depth_scale"),
        (Modality.DEPTH, depth_message(shape=(32, 32)), "depth is 32x32 but rgb is 64x48"),
        (Modality.THERMAL, image_message(picture(0)[::2, ::2, 0], "mono8"), "thermal is 32x24"),
        (Modality.EVENT, image_message(picture(0)[::2, ::2], "rgb8"), "event is 32x24"),
    ],
)
def test_an_unusable_second_stream_is_named_and_rgb_goes_on(modality, message, cause):
    frame, (problem,) = assemble(modality, message)
    assert list(frame.images) == [Modality.RGB]
    assert cause in problem
