"""The ways to name a target, each as a request that is resolved once its image is known."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from multimodal_tracker.core.box import Box
from multimodal_tracker.core.boxfile import BOX_DECIMALS
from multimodal_tracker.core.camera import transform_points
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.marking import Mark
from multimodal_tracker.drawing.debug_image import panel_to_pixel
from multimodal_tracker.ros.pair import View
from multimodal_tracker.sensors.assembly import TransformLookup
from multimodal_tracker.sensors.stamps import to_nanoseconds


@dataclass(frozen=True)
class Request:
    """A wish to follow something, or to stop.

    Attributes:
        locate: Gives the box or pixel on the image, or raises an `InputError`. None: stop.
        stamp: The image's, in nanoseconds. 0: the newest image.
        label: The class that the published detections carry.
        id: Which target it starts, replaces or stops. Empty: the one without a name.
        automatic: Whether a detector made it. Such a request never replaces a target.
    """

    locate: Callable[[View], Mark] | None
    stamp: int = 0
    label: str = ""
    id: str = ""
    automatic: bool = False


def from_box(box: Box) -> Request:
    return Request(lambda _: box)


def from_detection(detection: Any) -> Request:
    """A `Detection2D`. One with an id and no box at all stops that target."""
    box, stamp = box_of(detection), to_nanoseconds(detection.header.stamp)
    if detection.id and not any(box):
        return Request(None, id=detection.id)
    return Request(lambda _: box, stamp, class_of(detection), detection.id)


def from_click(point: Any, modality: Modality) -> Request:
    """A `Point` on either panel of the debug image."""
    return Request(lambda view: panel_to_pixel(point.x, point.y, view.frame.size, modality))


def from_point(stamped: Any, lookup: TransformLookup) -> Request:
    """A `PointStamped`. Its stamp is ignored: RViz gives it the time of the click."""

    def locate(view: View) -> Mark:
        source, camera = stamped.header.frame_id, view.header.frame_id
        if view.frame.intrinsics is None:
            raise InputError("a 3D point needs the RGB camera's camera_info")
        pose = np.eye(4) if source in ("", camera) else lookup(camera, source)
        if pose is None:
            raise InputError(f"no transform from the point's frame {source!r} to {camera!r}")
        point = stamped.point
        seen = transform_points(pose, np.array([[point.x, point.y, point.z]]))
        if not seen[0, 2] > 0:
            raise InputError("the point is not in front of the camera")
        u, v = view.frame.intrinsics.project(seen)[0].tolist()
        return u + 0.5, v + 0.5  # The camera model counts from pixel centres, boxes from corners.

    return Request(locate)


def from_detector(array: Any, wanted_class: str) -> Request | None:
    """The most central box of a class in a `Detection2DArray`, if it has one."""
    boxes = [box_of(each) for each in array.detections if class_of(each) == wanted_class]
    boxes = [box for box in boxes if not box.is_empty]
    if not boxes:
        return None

    def locate(view: View) -> Mark:
        middle = Box(0, 0, *view.frame.size).center
        return min(boxes, key=lambda box: math.dist(box.center, middle))

    return Request(locate, to_nanoseconds(array.header.stamp), wanted_class, automatic=True)


def box_of(detection: Any) -> Box:
    bbox = detection.bbox
    box = Box.from_center(bbox.center.position.x, bbox.center.position.y, bbox.size_x, bbox.size_y)
    return Box(*(round(value, BOX_DECIMALS) for value in box))


def class_of(detection: Any) -> str:
    hypotheses = [result.hypothesis for result in detection.results]
    return max(hypotheses, key=lambda each: each.score).class_id if hypotheses else ""
