from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings.samples import EPOCH, image_message, make_bag

from multimodal_tracker.cli.main import main
from multimodal_tracker.core.box import Size
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.recordings.bag_writer import write_bag
from multimodal_tracker.recordings.opening import open_recording
from multimodal_tracker.recordings.settings import RecordingSettings
from multimodal_tracker.sensors.assembly import FrameAssembler
from multimodal_tracker.sensors.calibration import files
from multimodal_tracker.sensors.calibration.edges import image_pair
from multimodal_tracker.sensors.calibration.estimation import fit_to_images, fit_to_points
from multimodal_tracker.sensors.calibration.model import ThermalCalibration
from multimodal_tracker.sensors.pixels import pixel_grid
from multimodal_tracker.sensors.settings import SensorSettings

THERMAL, RGB = Size(160, 128), Size(320, 240)
HOMOGRAPHY = np.array([[1.5, 0.1, 30], [-0.1, 1.5, 30], [1e-4, -1e-4, 1]])
FLAT = ThermalCalibration(THERMAL, RGB, HOMOGRAPHY)
BARREL = replace(FLAT, distortion=-0.12)
POINTS = np.array([[x, y] for x in (5, 55, 105, 155) for y in (5, 45, 85, 120)], float)


def error(found, true):
    """The worst miss in RGB pixels, over the shared view."""
    view = true.shared_view
    return np.linalg.norm(found.to_rgb(true.to_thermal(view)) - view, axis=1).max()


def scene(seed, shading):
    """Overlapping shapes, whose brightness depends on `shading` alone."""
    places, levels = np.random.default_rng(seed), np.random.default_rng(shading)
    image = np.zeros(RGB[::-1], np.uint8)
    for _ in range(300):
        corners = places.uniform(0, RGB) + places.normal(0, 18, (3, 2))
        cv2.fillPoly(image, [corners.astype(np.int32)], int(levels.integers(256)), cv2.LINE_AA)
    return image


def as_thermal_sees(image, calibration):
    places = calibration.to_rgb(pixel_grid(calibration.thermal_size)).astype(np.float32)
    return cv2.remap(cv2.GaussianBlur(image, (0, 0), 0.7), places, None, cv2.INTER_LINEAR)


def rig_bag(path, calibration, thermal_seed=0):
    thermal = as_thermal_sees(scene(thermal_seed, 2), calibration) + np.uint16([8000])
    messages = {
        "/camera/image": image_message(scene(0, 1), "mono8", EPOCH),
        "/lepton/image": image_message(thermal, "mono16", EPOCH),
    }
    return make_bag(path, [(topic, EPOCH, message) for topic, message in messages.items()])


def run(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(["calibrate", *map(str, arguments)])
    return ended.value.code


@given(st.floats(-0.3, 0.2))
def test_the_two_directions_undo_each_other(distortion):
    lens = replace(FLAT, distortion=distortion)
    np.testing.assert_allclose(lens.to_thermal(lens.to_rgb(POINTS)), POINTS, atol=1e-6)


@pytest.mark.parametrize("encoding", ["mono8", "mono16"])
@pytest.mark.parametrize(("thermal_zoom", "rgb_zoom"), [(1, 1), (2, 0.5)])
def test_thermal_lands_on_rgb_and_only_pixels_outside_its_view_are_zero(
    tmp_path, encoding, thermal_zoom, rgb_zoom
):
    files.write_calibration(tmp_path / "rig.yaml", BARREL, "")
    thermal = np.zeros(THERMAL[::-1], encoding.replace("mono", "uint"))
    thermal[14:17, 139:142] = 200
    thermal = thermal.repeat(thermal_zoom, 0).repeat(thermal_zoom, 1)
    rgb = cv2.resize(scene(0, 0), None, fx=rgb_zoom, fy=rgb_zoom)
    settings = SensorSettings(calibration=str(tmp_path / "rig.yaml"))
    assembler = FrameAssembler(settings, lambda *_: None, {})
    messages = {Modality.THERMAL: image_message(thermal, encoding)}
    frame, problems = assembler.assemble({Modality.RGB: image_message(rgb, "mono8"), **messages}, 0)
    spot = np.argwhere(frame.thermal > 100).mean(axis=0)[::-1]
    assert (spot + 0.5) / rgb_zoom - 0.5 == pytest.approx(
        BARREL.to_rgb(np.array([140.0, 15])), abs=1
    )
    assert (frame.thermal > 0).mean() == pytest.approx(BARREL.shared_side**2 / 76800, abs=0.01)
    assert (frame.thermal[0, 0], frame.thermal[60, 80], problems) == (0, 1, [])
    np.testing.assert_array_equal(assembler.assemble(messages, 0.1).frame.thermal, frame.thermal)


def test_a_calibration_is_never_stretched_to_another_shape():
    with pytest.raises(InputError, match="rgb is 320x180, but the calibration is for 320x240"):
        FLAT.warped(np.ones(THERMAL[::-1], np.uint8), Size(320, 180))


def test_absent_pixels_stay_absent_in_a_bag_and_cold_ones_stay_real(tmp_path):
    for name, image in (("rgb", scene(0, 0)), ("thermal", np.zeros(RGB[::-1], np.uint8))):
        (tmp_path / "rig" / name).mkdir(parents=True)
        cv2.imwrite(str(tmp_path / "rig" / name / "0.png"), image)
    assert open_recording(tmp_path / "rig").frame(0).thermal.all()
    files.write_calibration(tmp_path / "rig.yaml", replace(FLAT, thermal_size=Size(160, 120)), "")
    rig = open_recording(
        tmp_path / "rig", RecordingSettings(calibration=str(tmp_path / "rig.yaml"))
    )
    write_bag(rig, tmp_path / "bag")
    again = open_recording(tmp_path / "bag").frame(0).thermal
    assert np.unique(again).tolist() == [0, 1]
    np.testing.assert_array_equal(again, rig.frame(0).thermal)


def test_the_command_finds_an_upside_down_camera_with_a_barrel_lens(tmp_path):
    true = replace(BARREL, homography=HOMOGRAPHY @ [[-1, 0, 159], [0, -1, 127], [0, 0, 1]])
    bag, out = rig_bag(tmp_path / "bag", true), tmp_path / "rig.yaml"
    assert run(bag, "--out", out) == 0
    assert error(files.read_calibration(out), true) < 1
    assert cv2.imread(str(tmp_path / "rig.png")).shape == (240, 640, 3)
    assert open_recording(bag, RecordingSettings(calibration=str(out))).frame(0).thermal.any()


def test_unrelated_streams_are_refused_and_nothing_is_written(tmp_path, capsys):
    assert run(rig_bag(tmp_path / "bag", FLAT, thermal_seed=5), "--out", tmp_path / "a.yaml") == 1
    assert "no calibration" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["bag"]


def test_a_known_warp_of_real_thermal_is_recovered(footage):
    frame = open_recording(footage / "m3svd" / "clips" / "0111_1753").frame(0)
    true = ThermalCalibration(Size(320, 256), frame.size, np.diag([1.2, 1.2, 1]) @ HOMOGRAPHY)
    fit = fit_to_images([image_pair(as_thermal_sees(frame.thermal, true), frame.rgb)])
    assert error(fit.calibration, true) < 3


def test_a_flight_of_steps_is_not_fitted_one_step_off(footage):
    recording = open_recording(footage / "m3svd" / "visible" / "0111_1716.mp4")
    size = Size(320, 256)
    corners = np.float32([(0, 0), (320, 0), (320, 256), (0, 256)])
    slanted = np.float32([(50, 55), (610, 26), (592, 451), (52, 434)])
    true = ThermalCalibration(size, Size(640, 480), cv2.getPerspectiveTransform(corners, slanted))
    frames = [recording.frame(index) for index in (0, 70, 140)]
    fit = fit_to_images([image_pair(as_thermal_sees(x.thermal, true), x.rgb) for x in frames])
    assert error(fit.calibration, true) < 3


def test_the_command_fits_named_columns_and_keeps_an_earlier_file(tmp_path, capsys):
    rows = np.column_stack([np.arange(16), FLAT.to_rgb(POINTS), POINTS])
    header = "point;RGB x;RGB y;Thermal x;Thermal y"
    np.savetxt(tmp_path / "pairs.csv", rows, "%.2f", ";", header=header, comments="")
    arguments = rig_bag(tmp_path / "bag", FLAT), "--points", tmp_path / "pairs.csv"
    assert run(*arguments, "--out", tmp_path / "rig.yaml") == 0
    assert error(files.read_calibration(tmp_path / "rig.yaml"), FLAT) < 0.05
    assert run(*arguments, "--out", tmp_path / "rig.yaml") == 1
    assert "--overwrite" in capsys.readouterr().err


@pytest.mark.parametrize("true", [FLAT, BARREL])
def test_rough_clicks_with_one_mistake_are_enough(true):
    rgb = true.to_rgb(POINTS) + np.random.default_rng(0).normal(0, 0.5, POINTS.shape)
    rgb[5] += 40
    fit = fit_to_points(POINTS, rgb, THERMAL, RGB)
    assert (len(fit.matches.rgb), bool(fit.calibration.distortion)) == (15, true is BARREL)
    assert error(fit.calibration, true) < 2


@pytest.mark.parametrize(
    ("thermal", "noise", "cause"),
    [
        (np.tile(POINTS[[0, 3, 12, 15]], (2, 1)), 0, "4 pairs cannot be checked"),
        (np.linspace((5, 5), (150, 120), 9), 0, "no calibration"),
        (np.vstack([np.linspace((5, 5), (150, 5), 8), (80, 120)]), 0, "no calibration"),
        (POINTS / 5, 0, "too little of the view"),
        (POINTS * 0.9 + 5, 5, "of the 16 pairs agree"),
        (POINTS * 1.1, 0, "is outside the 160x128 thermal image"),
    ],
)
def test_poor_point_pairs_are_refused(thermal, noise, cause):
    rgb = FLAT.to_rgb(thermal) + np.random.default_rng(0).normal(0, noise, thermal.shape)
    with pytest.raises(InputError, match=cause):
        fit_to_points(thermal, rgb, THERMAL, RGB)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3,4\n", "needs a header"),
        ("thermal_x,thermal_y,rgb_x,rgb_y\n1,2,3,4\n1,2,,4\n", "line 3"),
        ("thermal_x,thermal_y,rgb_x,rgb_y\n1,5,2,5,3,5,4,5\n", "line 2"),
    ],
)
def test_an_unclear_file_of_pairs_is_refused(tmp_path, text, cause):
    (tmp_path / "pairs.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        files.read_point_pairs(tmp_path / "pairs.csv")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version: 1", "version: 2", "its version is 2"),
        ("version: 1", "image_width: 640", "it has no version"),
        ("distortion", "distorsion", "distortion must be a number"),
        ("-0.12", ".nan", "distortion must be a number"),
        ("1.5, 0.1", "1,5, 0,1", "three rows of three numbers"),
        ("1.5, 0.1, 30.0", "0, 0, 0", "no inverse"),
        ("[320, 240]", "[32000, 24000]", "past the limit"),
        ("[320, 240]", "[320, 240", "line 4"),
    ],
)
def test_a_bad_calibration_file_is_named(tmp_path, old, new, cause):
    files.write_calibration(path := tmp_path / "rig.yaml", BARREL, "")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"rig.yaml: .*{cause}"):
        files.read_calibration(path)
