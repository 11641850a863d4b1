"""A frame's images in each of the forms that drivers and transports give them."""

import struct
from itertools import groupby

import cv2
import numpy as np
from recordings.samples import compressed_message, image_message

_ORDERS = {"rgb": [0, 1, 2], "bgr": [2, 1, 0], "rgba": [0, 1, 2, 0], "bgra": [2, 1, 0, 0]}
_ORDERS |= {"8UC3": _ORDERS["bgr"], "8UC4": _ORDERS["bgra"]}
LOSSLESS_COLOUR = (
    *(f"{order}{bits}" for order in ("rgb", "bgr", "rgba", "bgra") for bits in (8, 16)),
    *("8UC3", "8UC4", "png", "rgb8; png compressed bgr8", "tiff"),
)
LOSSY_COLOUR = (
    *(f"bayer_{pattern}8" for pattern in ("rggb", "bggr", "gbrg", "grbg")),
    *("bayer_rggb16", "yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21"),
    *("jpg", "jpeg", "rgb8; jpeg compressed bgr8"),
)
# Each with the depth_scale that it needs.
LOSSLESS_DEPTH = (
    *((name, 0.0) for name in ("16UC1", "mono16", "32FC1", "64FC1", "16UC1; png compressed")),
    *((f"16UC1; compressedDepth{codec}", 0.0) for codec in ("", " png", " rvl")),
    ("32FC1", 0.001),
)
INVERSE_DEPTH = "32FC1; compressedDepth png"


def colour_message(rgb, form, **layout):
    """`layout` is the padding and byte order of a raw image."""
    for word, suffix in (("png", ".png"), ("tiff", ".tiff"), ("jp", ".jpg")):
        if word in form:
            return compressed_message(rgb[..., ::-1], form, suffix)
    if form.startswith("bayer"):
        cell = np.reshape(["rgb".index(letter) for letter in form[6:10]], (2, 2))
        channels = np.tile(cell, np.array(rgb.shape[:2]) // 2)
        pixels = np.take_along_axis(rgb, channels[..., None], 2)[..., 0]
    elif form.startswith(("yu", "uy", "nv")):
        return _yuv_message(rgb, form, **layout)
    else:
        pixels = rgb[..., _ORDERS.get(form) or _ORDERS[form.rstrip("168")]]
    return image_message(pixels * np.uint16([257]) if "16" in form else pixels, form, **layout)


def depth_message(millimetres, form, scale=0.0, **layout):
    if form.endswith("rvl"):
        return rvl_message(millimetres)
    if form == INVERSE_DEPTH:  # the transport's constants for its default range of 10 m
        a, b = 10100.0, -1009.0
        inverse = np.where(millimetres, a / (np.maximum(millimetres, 1) / 1000) + b, 0).clip(0)
        prefix = struct.pack("<iff", 0, a, b)
        return compressed_message(inverse.astype(np.uint16), form, prefix=prefix)
    if "compressed" in form:
        return compressed_message(millimetres, form, prefix=bytes(12 * ("Depth" in form)))
    if "F" in form:
        values = millimetres.astype(np.float32) * np.float32(1 if scale else 0.001)
        floats = np.where(millimetres, values, np.nan).astype(f"float{form[:2]}")
        return image_message(floats, form, **layout)
    return image_message(millimetres, form, **layout)


def rvl_message(depth):
    numbers, previous = [], 0
    for is_measured, group in groupby([0, *depth.ravel().tolist()], bool):
        run = list(group)
        numbers.append(len(run) - (not numbers))  # less the 0 that opens the first run of holes
        for value in run if is_measured else ():
            step, previous = value - previous, value
            numbers.append(2 * step if step >= 0 else -2 * step - 1)
    digits = [f"{number:o}"[::-1] for number in [*numbers, 0]]
    nibbles = "".join("".join(f"{int(d) + 8:x}" for d in each[:-1]) + each[-1] for each in digits)
    words = np.frombuffer(bytes.fromhex(nibbles + "0" * (-len(nibbles) % 8)), ">u4")
    data = bytes(12) + struct.pack("<II", *depth.shape[::-1]) + words.astype("<u4").tobytes()
    return compressed_message(None, "16UC1; compressedDepth rvl", prefix=data)


def _yuv_message(rgb, form, **layout):
    height, width = rgb.shape[:2]
    planes = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
    luma, (u, v) = planes[:height], planes[height:].reshape(2, height // 2, width // 2)
    chroma = np.dstack([v, u] if form == "nv21" else [u, v]).reshape(height // 2, width)
    if form.startswith("nv"):
        pixels = np.vstack([luma, chroma])
    else:
        pixels = np.dstack([luma, chroma.repeat(2, axis=0)][:: 1 if "yuy" in form else -1])
    message = image_message(pixels, form, **layout)
    message.height = height
    return message
