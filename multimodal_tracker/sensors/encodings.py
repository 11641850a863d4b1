"""ROS's image encodings, and how each becomes the array of a stream."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.cloud import valid_depth
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.sensors.palettes import heat_from_colors

_MILLIMETRE = 0.001
_SATURATED = 65535


class Layout(NamedTuple):
    """How pixels are stored, and OpenCV's conversion of them to RGB, where they need one."""

    dtype: str
    channels: int
    to_rgb: int | None = None
    rows: float = 1.0  # stored rows per image row

    @property
    def is_mono(self) -> bool:
        return self.to_rgb == cv2.COLOR_GRAY2RGB


_FAMILIES = {
    "rgb{}": (3, None),
    "bgr{}": (3, cv2.COLOR_BGR2RGB),
    "rgba{}": (4, cv2.COLOR_RGBA2RGB),
    "bgra{}": (4, cv2.COLOR_BGRA2RGB),
    "mono{}": (1, cv2.COLOR_GRAY2RGB),
    # Bare matrices come from OpenCV, whose order is BGR.
    "{}UC1": (1, cv2.COLOR_GRAY2RGB),
    "{}UC3": (3, cv2.COLOR_BGR2RGB),
    "{}UC4": (4, cv2.COLOR_BGRA2RGB),
    # ROS names a Bayer pattern from its first pixel, OpenCV from the second row's second.
    "bayer_rggb{}": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr{}": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg{}": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg{}": (1, cv2.COLOR_BayerGB2RGB),
}
_LAYOUTS = {
    **{
        name.format(bits): Layout(f"uint{bits}", *family)
        for name, family in _FAMILIES.items()
        for bits in (8, 16)
    },
    **dict.fromkeys(("uyvy", "yuv422"), Layout("uint8", 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuyv", "yuv422_yuy2"), Layout("uint8", 2, cv2.COLOR_YUV2RGB_YUY2)),
    "nv12": Layout("uint8", 1, cv2.COLOR_YUV2RGB_NV12, rows=1.5),
    "nv21": Layout("uint8", 1, cv2.COLOR_YUV2RGB_NV21, rows=1.5),
    "32FC1": Layout("float32", 1, cv2.COLOR_GRAY2RGB),
    "64FC1": Layout("float64", 1, cv2.COLOR_GRAY2RGB),
}


def layout_of(encoding: str) -> Layout:
    if encoding not in _LAYOUTS:
        raise InputError(
            f"the encoding {encoding!r} is not supported; "
            "use rgb8, bgr8, mono8, mono16, 16UC1, 32FC1, or a Bayer or YUV one"
        )
    return _LAYOUTS[encoding]


def to_stream(pixels: Array, encoding: str, modality: Modality, depth_scale: float = 0.0) -> Array:
    """Pixels in that encoding, as the array that `Frame` wants for that stream."""
    layout = layout_of(encoding)
    if modality is Modality.DEPTH:
        if not layout.is_mono or pixels.itemsize == 1:
            raise InputError(
                f"{8 * pixels.itemsize}-bit {encoding} is a picture, not distances; "
                "depth must be 16UC1, mono16 or 32FC1, compressed only without loss"
            )
        return _metres(pixels, depth_scale)
    if pixels.dtype.kind == "f":
        raise InputError(f"{encoding} holds floats, but {modality} must have 8 or 16 bits")
    if modality is Modality.THERMAL:
        return pixels if layout.is_mono else heat_from_colors(_rgb(pixels, encoding))
    return _rgb(pixels, encoding)


def _rgb(pixels: Array, encoding: str) -> Array:
    conversion = layout_of(encoding).to_rgb
    if pixels.itemsize == 2:
        pixels = (pixels >> 8).astype(np.uint8)
    try:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error:
        raise InputError(f"{encoding} needs an even width and height") from None


def _metres(pixels: Array, scale: float) -> Array:
    """Float32 metres, with 0 for every kind of hole."""
    scale = scale or (1.0 if pixels.dtype.kind == "f" else _MILLIMETRE)
    with np.errstate(all="ignore"):
        metres = np.multiply(pixels, np.float32(scale), dtype=np.float32)
        return cv2.copyTo(metres, (valid_depth(metres) & (pixels != _SATURATED)).view(np.uint8))
