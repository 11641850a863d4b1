"""The one image decoder, for the node's messages, bags and image files.

Messages are duck-typed, so that those of rclpy and of rosbags both fit. cv_bridge is not used: it
shears padded rows, cuts 16-bit PNG to 8 bits on Humble, and fails under NumPy 2.
"""

from __future__ import annotations

import re
import struct
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL.BmpImagePlugin import BmpImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.PpmImagePlugin import PpmImageFile
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Size
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.limits import MAX_IMAGE_BYTES, check_bytes, check_image_size
from multimodal_tracker.sensors.encodings import layout_of, to_stream
from multimodal_tracker.sensors.rvl import decode_rvl

# compressedDepth starts with a format code and the two constants of its inverse quantisation.
_DEPTH_HEADER = struct.Struct("<iff")
# OpenCV cannot read a header alone, so Pillow does. `Image.open` would apply limits of its own.
_HEADERS = (JpegImageFile, PngImageFile, TiffImageFile, BmpImageFile, PpmImageFile, WebPImageFile)


def decode_image(message: Any, modality: Modality, depth_scale: float = 0.0) -> Array:
    """An `Image` or a `CompressedImage` as the array that `Frame` wants for that stream.

    `depth_scale` is metres per unit; 0 means millimetres for integers and metres for floats.
    The result may share the message's memory.
    """
    try:
        return to_stream(*unpack_image(message), modality, depth_scale)
    except InputError as error:
        raise InputError(f"{modality} image: {error}") from None


def read_image(path: Path, modality: Modality, depth_scale: float = 0.0) -> Array:
    """`decode_image` for an image file."""
    try:
        check_bytes(path.stat().st_size, MAX_IMAGE_BYTES)
        return to_stream(*decompress(np.fromfile(path, np.uint8)), modality, depth_scale)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def stated_size(message: Any) -> Size | None:
    """The size of an `Image`, or in the header of a `CompressedImage`, if it is an allowed one."""
    is_raw, data = hasattr(message, "encoding"), np.frombuffer(message.data, np.uint8)
    if size := Size(message.width, message.height) if is_raw else _size_in_header(data):
        with suppress(InputError):
            check_image_size(*size)
            return size
    return None


def unpack_image(message: Any) -> tuple[Array, str]:
    """A message's pixels, unconverted, and the name of their encoding."""
    data = np.frombuffer(message.data, np.uint8)
    check_bytes(data.size, MAX_IMAGE_BYTES)
    if hasattr(message, "encoding"):
        return _unpack_raw(message, data), message.encoding
    if "compressedDepth" in message.format:
        return _unpack_compressed_depth(message.format, data)
    return decompress(data, message.format)


def decompress(data: Array, description: str = "") -> tuple[Array, str]:
    """The pixels of a JPEG, PNG or TIFF, and their encoding.

    A `description` such as `rgb8; jpeg compressed bgr8` names the camera's encoding first and,
    if the pixels were converted before they were compressed, their encoding last.
    """
    pixels = None
    if size := _size_in_header(data):
        check_image_size(*size)
        with suppress(cv2.error):
            pixels = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)
    if pixels is None:
        kind = f"{description!r} data" if description else "data"
        raise InputError(f"the {data.size} bytes of {kind} are corrupt, or no JPEG, PNG or TIFF")
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    for name in reversed(re.findall(r"\b(?:rgba?|bgra?|mono|bayer_[rgb]{4})\d+", description)):
        if layout_of(name).channels == channels:
            return pixels, name
    kind = {"u": "U", "i": "S"}.get(pixels.dtype.kind, "F")
    return pixels, f"{8 * pixels.itemsize}{kind}C{channels}"


def _size_in_header(data: Array) -> Size | None:
    content = data.tobytes()
    for header in _HEADERS:
        with suppress(Exception):  # another format, or damage, which surfaces as almost any error
            return Size(*header(BytesIO(content)).size)
    return None


def _unpack_raw(message: Any, data: Array) -> Array:
    layout = layout_of(message.encoding)
    width, height = int(message.width), int(message.height)
    check_image_size(width, height)
    rows = int(height * layout.rows)
    dtype = np.dtype(layout.dtype)
    row_bytes = width * layout.channels * dtype.itemsize
    step = int(message.step) or row_bytes
    if step < row_bytes or data.size < step * rows:
        raise InputError(
            f"{width}x{height} {message.encoding} needs {rows} rows of {row_bytes} bytes, "
            f"but the message has {data.size} bytes with a step of {step}"
        )
    unpadded = np.ascontiguousarray(data[: step * rows].reshape(rows, step)[:, :row_bytes])
    pixels = unpadded.view(dtype.newbyteorder(">" if message.is_bigendian else "<"))
    shape = (rows, width) if layout.channels == 1 else (rows, width, layout.channels)
    return np.require(pixels, dtype, "A").reshape(shape)


def _unpack_compressed_depth(description: str, data: Array) -> tuple[Array, str]:
    if data.size <= _DEPTH_HEADER.size:
        raise InputError(f"{data.size} bytes are too few for compressedDepth")
    body = data[_DEPTH_HEADER.size :]
    pixels, encoding = (decode_rvl(body), "16UC1") if "rvl" in description else decompress(body)
    if not description.startswith("32F") or encoding != "16UC1":
        return pixels, encoding
    _, scale, offset = _DEPTH_HEADER.unpack(data[: _DEPTH_HEADER.size].tobytes())
    with np.errstate(all="ignore"):
        metres = np.float32(scale) / (pixels.astype(np.float32) - np.float32(offset))
    return np.where(pixels > 0, metres, np.float32(0)), "32FC1"
