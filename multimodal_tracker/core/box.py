"""Upright boxes in image coordinates, where pixel i covers the interval [i, i + 1)."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from multimodal_tracker.core.arrays import Array


class Size(NamedTuple):
    """An image's size in pixels."""

    width: int
    height: int


def size_of(image: Array) -> Size:
    return Size(image.shape[1], image.shape[0])


class Box(NamedTuple):
    """The top-left corner, width and height, in pixels."""

    x: float
    y: float
    w: float
    h: float

    @classmethod
    def from_center(cls, x: float, y: float, w: float, h: float) -> Box:
        return cls(x - w / 2, y - h / 2, w, h)

    @classmethod
    def from_corners(cls, left: float, top: float, right: float, bottom: float) -> Box:
        return cls(left, top, right - left, bottom - top)

    @property
    def center(self) -> tuple[float, float]:
        return self.x + self.w / 2, self.y + self.h / 2

    @property
    def corners(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom."""
        return self.x, self.y, self.x + self.w, self.y + self.h

    @property
    def area(self) -> float:
        return self.w * self.h

    @property
    def is_empty(self) -> bool:
        """Whether the box covers nothing, or holds a NaN or an infinity."""
        return not (self.w > 0 and self.h > 0 and all(map(math.isfinite, self)))

    def shifted(self, dx: float, dy: float) -> Box:
        return Box(self.x + dx, self.y + dy, self.w, self.h)

    def grown(self, factor: float) -> Box:
        """Scaled about its centre."""
        return Box.from_center(*self.center, factor * self.w, factor * self.h)

    def rescaled(self, old: Size, new: Size) -> Box:
        """The same part of the scene after the image changes size."""
        across, down = new.width / old.width, new.height / old.height
        return Box(self.x * across, self.y * down, self.w * across, self.h * down)

    def absolute(self, fractions: Box) -> Box:
        """A box that is given in fractions of this one, in this one's units."""
        x, y, w, h = fractions
        return Box(self.x + x * self.w, self.y + y * self.h, w * self.w, h * self.h)

    def relative(self, other: Box) -> Box:
        """Another box in fractions of this one: the inverse of `absolute`."""
        x, y, w, h = other
        return Box((x - self.x) / self.w, (y - self.y) / self.h, w / self.w, h / self.h)

    def intersection(self, other: Box) -> Box:
        """The part that both boxes cover; empty if there is none."""
        left, top = max(self.x, other.x), max(self.y, other.y)
        right = min(self.x + self.w, other.x + other.w)
        bottom = min(self.y + self.h, other.y + other.h)
        return Box(left, top, max(right - left, 0.0), max(bottom - top, 0.0))

    def iou(self, other: Box) -> float:
        shared = self.intersection(other).area
        return shared / (self.area + other.area - shared) if shared > 0 else 0.0

    def clipped(self, size: Size) -> Box:
        """The part inside an image of that size."""
        return self.intersection(Box(0.0, 0.0, *size))

    def slices(self, size: Size) -> tuple[slice, slice]:
        """The rows and columns of the image's pixels that the box touches."""
        inside = self.clipped(size)
        if inside.is_empty:
            return slice(0, 0), slice(0, 0)
        left, top, right, bottom = inside.corners
        return (
            slice(math.floor(top), min(math.ceil(bottom), size.height)),
            slice(math.floor(left), min(math.ceil(right), size.width)),
        )

    def __str__(self) -> str:
        return ",".join(f"{value:g}" for value in self)
