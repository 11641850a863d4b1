"""One sequence, recorded in every form, gives the frames of the clean bag."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from recordings import transports
from recordings.samples import EPOCH, header, image_message, make_bag, picture

from multimodal_tracker.recordings.opening import open_recording
from multimodal_tracker.recordings.settings import RecordingSettings

RGBS = [cv2.GaussianBlur(picture(index), (0, 0), 2) for index in range(2)]
MILLIMETRES = [np.where(rgb[..., 0] > 190, 0, rgb[..., 0] * np.uint16([37])) for rgb in RGBS]
LAYOUTS = [{}, {"padding": 3, "big_endian": True}]


def frames_of(path, streams, **settings):
    stamps = [EPOCH, EPOCH + 10**8]
    records = [
        (topic, stamp, replace(message, header=header(stamp)))
        for topic, messages in streams.items()
        for stamp, message in zip(stamps, messages, strict=True)
    ]
    return list(open_recording(make_bag(path, records), RecordingSettings(**settings)).frames())


@pytest.mark.parametrize("form", transports.LOSSLESS_COLOUR + transports.LOSSY_COLOUR)
def test_colour(tmp_path, form):
    messages = map(lambda rgb, each: transports.colour_message(rgb, form, **each), RGBS, LAYOUTS)
    frames = frames_of(tmp_path / "bag", {"/camera/image": messages})
    error = np.abs(np.subtract([frame.rgb for frame in frames], RGBS, dtype=int)).mean()
    assert error <= (2 if form in transports.LOSSY_COLOUR else 0)


@pytest.mark.parametrize("form", ["mono8", "8UC1"])
def test_grey(tmp_path, form):
    messages = [image_message(rgb[..., 0], form, padding=1) for rgb in RGBS]
    frames = frames_of(tmp_path / "bag", {"/camera/image": messages})
    np.testing.assert_array_equal([each.rgb for each in frames], np.array(RGBS)[..., [0, 0, 0]])


@pytest.mark.parametrize(
    ("form", "scale"), [*transports.LOSSLESS_DEPTH, (transports.INVERSE_DEPTH, 0.0)]
)
def test_depth(tmp_path, form, scale):
    streams = {
        "/camera/image": [image_message(rgb, "rgb8") for rgb in RGBS],
        "/depth/image": [
            transports.depth_message(depth, form, scale, **layout)
            for depth, layout in zip(MILLIMETRES, LAYOUTS, strict=True)
        ],
    }
    frames = frames_of(tmp_path / "bag", streams, depth_scale=scale)
    metres = np.float32(MILLIMETRES) * np.float32(0.001)
    tolerance = 0.001 if form == transports.INVERSE_DEPTH else 0
    np.testing.assert_allclose([frame.depth for frame in frames], metres, rtol=tolerance)
