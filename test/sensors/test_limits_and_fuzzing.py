import struct
import tracemalloc
import zlib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recordings import transports
from recordings.samples import camera_info, compressed_message, image_message, picture

from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.limits import MAX_IMAGE_BYTES
from multimodal_tracker.sensors.assembly import FrameAssembler
from multimodal_tracker.sensors.decoding import decode_image, read_image, unpack_image
from multimodal_tracker.sensors.settings import SensorSettings

pytestmark = pytest.mark.filterwarnings("error")

RGB = picture(0)[8:24, 4:28]
DEPTH = np.where(RGB[..., 0] > 240, 0, RGB[..., 0] * np.uint16([20]))
COLOUR_FORMS = transports.LOSSLESS_COLOUR + transports.LOSSY_COLOUR
MESSAGES = [
    *(transports.colour_message(RGB, form, padding=1) for form in COLOUR_FORMS),
    *(transports.depth_message(DEPTH, form) for form, _ in transports.LOSSLESS_DEPTH),
    transports.depth_message(DEPTH, transports.INVERSE_DEPTH),
]
NAMES = [getattr(each, "encoding", None) or each.format for each in MESSAGES]


def claiming(suffix, side):
    """A tiny file whose header states a huge image."""
    data = bytearray(compressed_message(RGB, "", suffix).data)
    if suffix == ".png":
        data[16:24] = struct.pack(">II", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    else:
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    return bytes(data)


@pytest.mark.parametrize(
    "message",
    [
        compressed_message(None, "png", prefix=claiming(".png", 30000)),
        compressed_message(None, "jpeg", prefix=claiming(".jpg", 6000)),
        compressed_message(None, "compressedDepth", prefix=bytes(12) + claiming(".png", 9000)),
        compressed_message(
            None, "compressedDepth rvl", prefix=struct.pack("<12xIII", 9000, 9000, 0)
        ),
        replace(image_message(DEPTH, "16UC1"), width=20000, height=1),
    ],
    ids=["png", "jpeg", "depth png", "rvl", "raw"],
)
def test_a_huge_image_is_refused_from_its_header(message):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="past the limit"):
            decode_image(message, Modality.DEPTH)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.png").open("wb") as file:
        file.truncate(MAX_IMAGE_BYTES + 1)
    with pytest.raises(InputError, match=r"huge\.png: .* past the limit of 256 MiB"):
        read_image(tmp_path / "huge.png", Modality.RGB)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.8, 0.95])
def test_a_cut_off_image_is_never_taken_for_a_whole_one(share):
    for message in MESSAGES:
        with pytest.raises(InputError):
            unpack_image(replace(message, data=message.data[: int(share * message.data.size)]))


def damaged(message, rng):
    data = message.data.copy()
    reach = rng.choice([40, data.size])  # headers matter most
    data[rng.integers(0, reach, rng.integers(0, 6))] = rng.choice([0, 127, 255, rng.integers(256)])
    fields = {"data": data[: rng.integers(data.size)] if rng.random() < 0.1 else data}
    if rng.random() < 0.3:
        fields["format" if hasattr(message, "format") else "encoding"] = str(rng.choice(NAMES))
    if hasattr(message, "step") and rng.random() < 0.5:
        side = rng.choice([0, 1, 2, 3, 7, 2**32 - 1])
        fields[rng.choice(["width", "height", "step", "is_bigendian"])] = int(side)
    return replace(message, **fields)


def test_damaged_messages_give_a_sound_image_or_a_problem():
    rng, decoded = np.random.default_rng(0), 0
    for _ in range(5000):
        modality = list(Modality)[rng.integers(4)]
        message = damaged(MESSAGES[rng.integers(len(MESSAGES))], rng)
        assembler = FrameAssembler(SensorSettings(), lambda *_: None, {})
        frame, problems = assembler.assemble({modality: message}, 0.0)
        assert modality in frame.images or problems
        assert all(np.isfinite(image).all() and image.min() >= 0 for image in frame.images.values())
        decoded += len(frame.images)
    assert 1000 < decoded < 4000


numbers = st.floats() | st.floats(-100, 100)


@settings(max_examples=150)
@given(
    st.sampled_from([Modality.RGB, Modality.DEPTH]),
    st.dictionaries(st.sampled_from([0, 2, 4, 5]), numbers, max_size=2),
    st.lists(numbers, max_size=8),
    st.dictionaries(
        st.sampled_from(["width", "height", "binning_x", "binning_y"]),
        st.integers(0, 2**32 - 1),
        max_size=1,
    ),
)
def test_any_camera_info_leaves_rgb_usable(modality, matrix, distortion, fields):
    sound = camera_info(size=(24, 16))
    odd = replace(sound, k=sound.k.copy(), d=np.array(distortion), **fields)
    odd.k[list(matrix)] = list(matrix.values())
    assembler = FrameAssembler(SensorSettings(), lambda *_: np.eye(4), {})
    assembler.camera_info.update({Modality.RGB: sound, Modality.DEPTH: sound, modality: odd})
    depth = image_message(DEPTH, "16UC1", frame_id="depth")
    messages = {Modality.RGB: image_message(RGB, "rgb8"), Modality.DEPTH: depth}
    frame, problems = assembler.assemble(messages, 0.0)
    np.testing.assert_array_equal(frame.rgb, RGB)
    assert problems or np.isfinite(frame.depth).all()
