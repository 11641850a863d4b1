"""The square crops of OSTrack, MixFormer and STARK, and any crop's point cloud."""

from __future__ import annotations

import math

import cv2
import numpy as np
import torch

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Box, Size, size_of
from multimodal_tracker.core.camera import Intrinsics
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.cloud import valid_depth
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.core.warping import interpolation_for, warped
from multimodal_tracker.models.bases.boxes import Crops
from multimodal_tracker.models.prompts.clouds import Cloud, blank_cloud
from multimodal_tracker.models.spec import Base, ModelSpec
from multimodal_tracker.tracking.patches import stretched

# DepthTrack publishes no intrinsics. This is about its RealSense D415's, in image widths.
_USUAL_FOCAL_LENGTH = 469 / 640


def square_region(box: Box, factor: float) -> Box:
    """Whole pixels around the box, with `factor` squared times its area; it may pass the image."""
    side = math.ceil(factor * math.sqrt(box.area))
    x, y = (round(middle - side / 2) for middle in box.center)
    return Box(x, y, side, side)


def crops_of(
    frame: Frame, region: Box, side: int, spec: ModelSpec, second: Modality, distance: float | None
) -> Crops:
    """All that the model reads of one region. What is missing or past the image is black."""
    streams = (Modality.RGB, second) if spec.pairs_streams else (Modality.RGB,)
    pixels = np.zeros((1, len(streams), side, side, 3), np.uint8)
    for picture, stream in zip(pixels[0], dict.fromkeys(streams), strict=False):
        if (image := frame.images.get(stream)) is not None:
            _draw(image, stream, region, picture)
    inside = None
    if spec.base == Base.STARK:
        inside = side * torch.tensor([region.relative(Box(0, 0, *frame.size)).corners])
    cloud = cloud_of(frame, region, side, distance) if spec.uses_points else None
    return Crops(torch.from_numpy(pixels), inside, cloud)


def cloud_of(frame: Frame, region: Box, side: int, distance: float | None) -> Cloud:
    """The region's depth with the crop's own camera. `distance` is the target's depth."""
    if frame.depth is None or distance is None:
        return blank_cloud(1, side)
    depth = warped(frame.depth, region, Size(side, side), interpolation_for(Modality.DEPTH))
    depth = depth.astype(np.float32, copy=False)
    depth[~valid_depth(depth)] = 0
    camera = (frame.intrinsics or _usual_camera(frame.size)).cropped(region, side)
    numbers = torch.tensor([[camera.fx, camera.fy, camera.cx, camera.cy, distance]])
    return Cloud(torch.from_numpy(depth[None]), numbers[:, :4], numbers[:, 4])


def _draw(image: Array, stream: Modality, region: Box, picture: Array) -> None:
    crop = warped(image, region, size_of(picture), interpolation_for(stream))
    if crop.ndim == 3:
        picture[...] = crop
    elif (grey := stretched(crop, stream)) is not None:
        cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB, picture)


def _usual_camera(size: Size) -> Intrinsics:
    focal = _USUAL_FOCAL_LENGTH * size.width
    return Intrinsics(focal, focal, (size.width - 1) / 2, (size.height - 1) / 2)
