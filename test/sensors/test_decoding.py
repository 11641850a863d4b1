import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from recordings.samples import compressed_message, image_message, picture
from recordings.transports import rvl_message

from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.recordings.bag_file import BagFile
from multimodal_tracker.sensors.decoding import decode_image

RGB, THERMAL, DEPTH = Modality.RGB, Modality.THERMAL, Modality.DEPTH
ORDERS = {"rgb": [0, 1, 2], "bgr": [2, 1, 0], "rgba": [0, 1, 2, 0], "bgra": [2, 1, 0, 0]}
shapes = array_shapes(min_dims=2, max_dims=2, max_side=9)
colours = arrays(np.uint8, shapes.map(lambda shape: (*shape, 3)))
ORANGE = (220, 120, 40)


@given(
    colours,
    st.sampled_from(list(ORDERS)),
    st.sampled_from([8, 16]),
    st.integers(0, 5),
    st.booleans(),
)
def test_colour_survives_order_bits_padding_and_byte_order(rgb, order, bits, padding, big_endian):
    pixels = rgb[..., ORDERS[order]].astype(f"uint{bits}") << (bits - 8)
    message = image_message(pixels, f"{order}{bits}", padding=padding, big_endian=big_endian)
    np.testing.assert_array_equal(decode_image(message, RGB), rgb)


@given(arrays(np.uint16, shapes), st.integers(0, 5), st.booleans())
def test_thermal_stays_raw_and_depth_becomes_metres(counts, padding, big_endian):
    message = image_message(counts, "mono16", padding=padding, big_endian=big_endian)
    thermal, depth = decode_image(message, THERMAL), decode_image(message, DEPTH)
    assert (thermal.dtype, depth.dtype) == (np.uint16, np.float32)
    np.testing.assert_array_equal(thermal, counts)
    np.testing.assert_allclose(depth, np.where(counts == 65535, 0, counts / 1000), rtol=1e-6)


def test_float_depth_is_metres_unless_scaled_and_its_holes_are_zero():
    depth = np.array([[2.5, np.nan, np.inf, -np.inf, 0]], np.float32)
    message = image_message(depth, "32FC1", padding=3, big_endian=True)
    assert decode_image(message, DEPTH).tolist() == [[2.5, 0, 0, 0, 0]]
    assert decode_image(message, DEPTH, 0.5)[0, 0] == 1.25


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_a_bayer_name_spells_the_first_four_pixels(pattern):
    cell = np.array([ORANGE["rgb".index(colour)] for colour in pattern], np.uint8).reshape(2, 2)
    mosaic = np.tile(cell, (4, 4))
    raw = image_message(mosaic, f"bayer_{pattern}8")
    packed = compressed_message(mosaic, f"bayer_{pattern}8; png compressed ")
    assert (decode_image(raw, RGB) == ORANGE).all()
    assert (decode_image(packed, RGB) == ORANGE).all()


@pytest.mark.parametrize(
    ("encoding", "order"),
    [("yuv422", "uyvy"), ("uyvy", "uyvy"), ("yuyv", "yuyv"), ("yuv422_yuy2", "yuyv")],
)
def test_packed_yuv(encoding, order):
    orange = {"y": 137, "u": 78, "v": 178}  # BT.601
    pixels = np.tile(np.array([orange[each] for each in order], np.uint8).reshape(2, 2), (2, 2, 1))
    np.testing.assert_allclose(
        decode_image(image_message(pixels, encoding), RGB)[1, 3], ORANGE, atol=2
    )


@pytest.mark.parametrize(("encoding", "chroma"), [("nv12", [78, 178]), ("nv21", [178, 78])])
def test_planar_yuv(encoding, chroma):
    message = image_message(np.array([[137, 137], [137, 137], chroma], np.uint8), encoding)
    message.height = 2
    np.testing.assert_allclose(decode_image(message, RGB), np.tile(ORANGE, (2, 2, 1)), atol=2)


@pytest.mark.parametrize(
    "description",
    [
        "png",
        "",
        "rgb8; png compressed bgr8",
        "bgra8; png compressed bgr8",
        "yuv422; png compressed bgr8",
    ],
)
def test_compressed_colour(description):
    message = compressed_message(picture(0)[..., ::-1], description)
    np.testing.assert_array_equal(decode_image(message, RGB), picture(0))


def test_compressed_depth_of_floats_is_inverted():
    inverse = np.array([[0, 150, 250]], np.uint16)
    prefix = struct.pack("<iff", 0, 400.0, 50.0)
    message = compressed_message(inverse, "32FC1; compressedDepth png", prefix=prefix)
    assert decode_image(message, DEPTH).tolist() == [[0, 4, 2]]


@given(arrays(np.uint16, shapes, elements=st.just(0) | st.integers(0, 65534)))
def test_rvl(depth):
    np.testing.assert_array_equal(decode_image(rvl_message(depth), DEPTH, 1.0), depth)


@pytest.mark.parametrize(
    "palette", [None, cv2.COLORMAP_JET, cv2.COLORMAP_TURBO, cv2.COLORMAP_INFERNO, cv2.COLORMAP_HOT]
)
def test_false_colours_rise_with_heat(palette):
    heat = np.tile(np.arange(256, dtype=np.uint8), (16, 1))
    colours = np.dstack([heat] * 3) if palette is None else cv2.applyColorMap(heat, palette)
    thermal = decode_image(compressed_message(colours, "jpeg", ".jpg"), THERMAL)
    assert (np.diff(thermal[8, ::16].astype(int)) > 0).all()


def changed(message, **fields):
    vars(message).update(fields)
    return message


@pytest.mark.parametrize(
    ("message", "modality", "cause"),
    [
        (image_message(picture(0), "hsv8"), RGB, "rgb image: the encoding 'hsv8'"),
        (changed(image_message(picture(0), "rgb8"), data=b"short"), RGB, "has 5 bytes"),
        (changed(image_message(picture(0), "rgb8"), step=64), RGB, "a step of 64"),
        (changed(image_message(picture(0), "rgb8"), height=0), RGB, "empty"),
        (image_message(picture(0), "rgb8"), DEPTH, "8-bit rgb8 is a picture"),
        (compressed_message(picture(0)[..., 0], "16UC1; jpeg", ".jpg"), DEPTH, "8-bit"),
        (image_message(np.ones((2, 2), np.float32), "32FC1"), THERMAL, "holds floats"),
        (SimpleNamespace(format="jpeg", data=b""), RGB, "corrupt"),
        (SimpleNamespace(format="compressedDepth", data=b"123"), DEPTH, "too few"),
    ],
)
def test_bad_messages_are_refused_by_cause(message, modality, cause):
    with pytest.raises(InputError, match=cause):
        decode_image(message, modality)


def test_a_real_robots_transports_agree(footage):
    def decoded(bag, topic, modality):
        return decode_image(BagFile(footage / "bags" / bag).first(topic).message, modality)

    topic = "/spot/depth/frontleft/image"
    depth = decoded("spot_raw.bag", topic, DEPTH)
    assert 0.3 < np.median(depth[depth > 0]) < 5
    for transport in ("compressed", "compressedDepth"):
        packed = decoded(f"spot_{transport}.bag", f"{topic}/{transport}", DEPTH)
        np.testing.assert_array_equal(packed, depth)
    for camera in ("hand_color", "hand_mono", "frontleft"):
        raw = decoded("spot_raw.bag", f"/spot/camera/{camera}/image", RGB)
        lossy = decoded("spot_compressed.bag", f"/spot/camera/{camera}/image/compressed", RGB)
        error = cv2.absdiff(raw, lossy).mean()
        assert error < 8  # JPEG drops the sensor's noise
        assert error <= cv2.absdiff(raw[..., ::-1].copy(), lossy).mean()
