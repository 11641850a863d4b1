"""RVL, a lossless depth codec (Wilson, "Fast Lossless Depth Image Compression", 2017).

After the width and height comes a stream of numbers: a count of holes, a count of measured pixels,
those pixels' differences, and so on. Each number takes three bits a nibble, lowest first; the
fourth bit says that more follow.
"""

from __future__ import annotations

import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.limits import check_image_size


def decode_rvl(data: Array) -> Array:
    """Bytes (N,) as (H, W) uint16."""
    corrupt = InputError(f"the {data.size} bytes of RVL depth are corrupt")
    if data.size < 12:
        raise corrupt
    words = np.frombuffer(data[: data.size // 4 * 4].tobytes(), "<u4")
    width, height = words[:2].tolist()
    check_image_size(width, height)
    numbers = _numbers(words[2 : 3 + width * height])  # no pixel takes more than a word
    measured = np.zeros(width * height, bool)
    is_difference = np.zeros(len(numbers), bool)
    pixel = place = 0
    while pixel < measured.size and place + 2 <= len(numbers):
        holes, run = numbers[place : place + 2].tolist()
        if not holes + run:
            raise corrupt
        pixel, place = pixel + holes + run, place + 2 + run
        measured[pixel - run : pixel] = is_difference[place - run : place] = True
    if pixel != measured.size or place > len(numbers):
        raise corrupt
    zigzag = numbers[is_difference]
    depth = np.zeros(measured.size, np.uint16)
    depth[measured] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1))
    return depth.reshape(height, width)


def _numbers(words: Array) -> Array:
    octets = words.astype(">u4").view(np.uint8)  # a word's first nibble is its highest
    nibbles = np.column_stack([octets >> 4, octets & 15]).ravel()
    starts = np.flatnonzero(np.concatenate([[True], nibbles[:-1] < 8]))
    digit = np.arange(len(nibbles)) - np.repeat(starts, np.diff(starts, append=len(nibbles)))
    return np.add.reduceat((nibbles & 7).astype(np.int64) << 3 * digit.clip(max=10), starts)
