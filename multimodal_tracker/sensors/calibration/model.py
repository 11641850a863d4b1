"""Where each thermal pixel lies in the RGB image."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Size, size_of
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.sensors.pixels import (
    is_inside,
    pixel_grid,
    resizing,
    same_shape,
    transformed,
)

MAX_DISTORTION = 0.5
_NOWHERE = -8.0
_GRID = Size(64, 48)


@dataclass(frozen=True, eq=False)
class ThermalCalibration:
    """A lens correction, then a homography.

    Attributes:
        thermal_size: Of the images that were calibrated.
        rgb_size: The same.
        homography: (3, 3), from undistorted thermal pixels to RGB pixels.
        distortion: k of the division model. A pixel at r half-diagonals from the thermal image's
            centre belongs at r / (1 + k r^2), so barrel distortion is negative.
    """

    thermal_size: Size
    rgb_size: Size
    homography: Array
    distortion: float = 0.0

    @cached_property
    def shared_view(self) -> Array:
        """(M, 2): those RGB pixels of an even grid that thermal sees too."""
        pixels = transformed(pixel_grid(_GRID).astype(float), resizing(_GRID, self.rgb_size))
        return pixels[is_inside(self.to_thermal(pixels), self.thermal_size)]

    @property
    def shared_side(self) -> float:
        """The side, in RGB pixels, of a square as large as the shared view."""
        return math.sqrt(math.prod(self.rgb_size) * len(self.shared_view) / math.prod(_GRID))

    @property
    def magnification(self) -> float:
        """RGB pixels per thermal pixel, at thermal's centre."""
        corners = self.to_rgb(np.array(self.thermal_size) / 2 + np.array([[0, 0], [1, 0], [0, 1]]))
        return math.sqrt(abs(np.linalg.det(corners[1:] - corners[0])))

    def undistorted(self, pixels: Array) -> Array:
        """Thermal pixels (..., 2), as a lens without distortion would place them."""
        centre, offsets, squared = self._from_centre(pixels)
        return centre + offsets / (1 + self.distortion * squared)

    def to_rgb(self, pixels: Array) -> Array:
        """Thermal pixels (..., 2) as RGB pixels."""
        return transformed(self.undistorted(pixels), self.homography)

    def to_thermal(self, pixels: Array) -> Array:
        """RGB pixels (..., 2) as thermal pixels; NaN where the lens cannot see them."""
        ideal = transformed(pixels, np.linalg.inv(self.homography))
        centre, offsets, squared = self._from_centre(ideal)
        with np.errstate(invalid="ignore"):
            return centre + offsets * 2 / (1 + np.sqrt(1 - 4 * self.distortion * squared))

    def warped(self, thermal: Array, size: Size) -> Array:
        """Thermal in the pixels of an RGB image of that size: 0 outside its view, never inside."""
        region, lookup = _lookup(self, size_of(thermal), size)
        aligned = np.zeros(size[::-1], thermal.dtype)
        aligned[region] = cv2.remap(np.maximum(thermal, 1), lookup, None, cv2.INTER_LINEAR)
        return aligned

    def _from_centre(self, pixels: Array) -> tuple[Array, Array, Array]:
        centre = (np.array(self.thermal_size, np.float32) - 1) / 2
        offsets = pixels - centre
        squared = offsets[..., :1] ** 2 + offsets[..., 1:] ** 2
        return centre, offsets, squared / (math.hypot(*self.thermal_size) / 2) ** 2


@lru_cache(maxsize=2)
def _lookup(
    calibration: ThermalCalibration, thermal_size: Size, rgb_size: Size
) -> tuple[tuple[slice, slice], Array]:
    """The part of the RGB image that thermal covers, and its pixels' places (h, w, 2) there."""
    sizes = (
        ("thermal", calibration.thermal_size, thermal_size),
        ("rgb", calibration.rgb_size, rgb_size),
    )
    for name, known, size in sizes:
        if not same_shape(known, size):
            raise InputError(
                f"{name} is {size.width}x{size.height}, but the calibration is for "
                f"{known.width}x{known.height}: run mmt calibrate again"
            )
    pixels = transformed(pixel_grid(rgb_size), resizing(rgb_size, calibration.rgb_size))
    places = np.nan_to_num(calibration.to_thermal(pixels), nan=_NOWHERE)
    seen = is_inside(places, calibration.thermal_size)
    if not seen.any():
        raise InputError("the calibration puts all of thermal outside rgb: run mmt calibrate again")
    places = transformed(places, resizing(calibration.thermal_size, thermal_size))
    # Clipped, so that the edge of the view is not blended with the 0 beyond it.
    places = np.where(seen[..., None], places.clip(0, np.subtract(thermal_size, 1)), _NOWHERE)
    x, y, width, height = cv2.boundingRect(seen.astype(np.uint8))
    region = np.s_[y : y + height, x : x + width]
    return region, places[region].astype(np.float32)
