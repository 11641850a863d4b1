"""The search region of each stream as an 8-bit picture that an RGB network can read."""

from __future__ import annotations

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Box, size_of
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.cloud import valid_depth

_SAMPLES_A_SIDE = 64
_STRAY_SHARE = 0.005
_MOST_HEADROOM = 2.5
# A picture whose levels span fewer than this shows only noise: darkness, glare or a lens cap.
_LEAST_CONTRAST = 12


def patch_of(
    image: Array, modality: Modality, region: Box, focus: Box | None = None
) -> Array | None:
    """The region as (H, W, 3) or (H, W) uint8, or None if it is blank.

    `focus` is where the target should be, in fractions of the region.
    """
    patch = image[region.slices(size_of(image))]
    if modality in (Modality.THERMAL, Modality.DEPTH):
        return stretched(patch, modality, focus)
    darkest, brightest = _levels(_samples(patch))
    return patch if brightest - darkest >= _LEAST_CONTRAST else None


def stretched(patch: Array, modality: Modality, focus: Box | None = None) -> Array | None:
    """A small part of a thermal or depth image is nearly flat until it gets its own range."""
    if modality == Modality.DEPTH:
        # Inverse depth spends the grey levels on what is near, and makes holes the far background.
        patch = np.divide(1, patch, out=np.zeros_like(patch), where=valid_depth(patch))
        low, high = _levels(_samples(patch))
    else:
        low, high = _warmth(patch)
        if focus is not None:
            size = size_of(patch)
            _, own = _warmth(patch[Box(0, 0, *size).absolute(focus).slices(size)])
            if own > low:  # An engine or a flame beside the target must not set the gain.
                high = min(high, low + _MOST_HEADROOM * (own - low))
    if high <= low:
        return None
    gain = 255 / (high - low)
    return cv2.addWeighted(patch, gain, patch, 0, -low * gain, dtype=cv2.CV_8U)


def _warmth(thermal: Array) -> tuple[float, float]:
    samples = _samples(thermal)
    return _levels(samples[samples > 0])  # 0 is outside the thermal camera's view.


def _samples(patch: Array) -> Array:
    down, across = (length // _SAMPLES_A_SIDE + 1 for length in patch.shape[:2])
    return patch[::down, ::across].ravel()


def _levels(samples: Array) -> tuple[float, float]:
    """The range of the values, ignoring stray pixels."""
    if not len(samples):
        return 0.0, 0.0
    ordered, strays = np.sort(samples, kind="stable"), round(_STRAY_SHARE * len(samples))
    return float(ordered[strays]), float(ordered[-1 - strays])
