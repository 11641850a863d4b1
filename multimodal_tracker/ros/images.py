"""Outgoing images and clouds."""

from __future__ import annotations

from array import array

import numpy as np
from sensor_msgs.msg import Image, PointCloud2, PointField
from sensor_msgs_py.point_cloud2 import create_cloud
from std_msgs.msg import Header

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Box
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.cloud import cloud_in_region
from multimodal_tracker.drawing.colouring import ThermalWindow
from multimodal_tracker.drawing.debug_image import draw_debug_image
from multimodal_tracker.ros.result import Result

# Distributions build cv_bridge for NumPy 1, and under NumPy 2 even importing it can fail.
_BRIDGE = None
if np.__version__.startswith("1."):
    from cv_bridge import CvBridge

    _BRIDGE = CvBridge()

_FIELDS = [
    PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
    for index, name in enumerate(("x", "y", "z", "rgb"))
]
_GREY = 0x808080


def image_message(header: Header, pixels: Array, encoding: str) -> Image:
    if _BRIDGE is not None:
        message = _BRIDGE.cv2_to_imgmsg(pixels)  # Without an encoding it runs no compiled code.
    else:
        message = Image(height=len(pixels), width=pixels.shape[1], step=pixels[0].nbytes)
        message.data = array("B", pixels.tobytes())  # Any other type is checked byte by byte.
    message.header, message.encoding = header, encoding
    return message


def debug_image(result: Result, modality: Modality, window: ThermalWindow) -> Image:
    frame = result.view.frame
    tracks = {each.target.id: each.with_mask(frame.size) for each in result.findings}
    oldest = next(iter(tracks.values()), None)
    pixels = draw_debug_image(frame, oldest, modality, tracks if len(tracks) > 1 else None, window)
    return image_message(result.view.header, pixels, "rgb8")


def mask_image(result: Result) -> Image | None:
    """255 on the oldest target, 254 on the next, and so on; 0 unless they are being tracked."""
    frame = result.view.frame
    if not frame.images:
        return None
    pixels = np.zeros(frame.size[::-1], np.uint8)
    for index, finding in enumerate(result.findings):
        if (mask := finding.with_mask(frame.size).mask) is not None:
            pixels[mask] = 255 - index
    return image_message(result.view.header, pixels, "mono8")


def cloud(result: Result, max_points: int) -> PointCloud2 | None:
    """The coloured points of a lone target's search region, or else of the whole scene."""
    header, frame = result.view.header, result.view.frame
    if frame.depth is None or frame.intrinsics is None:
        return None
    region = result.findings[0].track.search_region if len(result.findings) == 1 else None
    region = region or Box(0, 0, *frame.size)
    points, rows, columns = cloud_in_region(frame.depth, frame.intrinsics, region, max_points)
    if not len(points):  # create_cloud cannot make an empty one
        return PointCloud2(header=header, height=1, fields=_FIELDS, point_step=16)
    table = np.empty((len(points), 4), np.float32)
    table[:, :3] = points
    colours = _GREY if frame.rgb is None else frame.rgb[rows, columns] @ (1 << 16, 1 << 8, 1)
    table.view(np.uint32)[:, 3] = colours
    return create_cloud(header, _FIELDS, table)
