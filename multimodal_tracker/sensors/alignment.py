"""From decoded images to a Frame, for the node, bags, folders and videos alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Size, size_of
from multimodal_tracker.core.camera import Intrinsics
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.sensors.calibration.files import read_calibration
from multimodal_tracker.sensors.calibration.model import ThermalCalibration
from multimodal_tracker.sensors.health import FreezeWatch, is_black
from multimodal_tracker.sensors.pixels import same_shape
from multimodal_tracker.sensors.registration import register_depth
from multimodal_tracker.sensors.settings import SensorSettings

_NEAREST_MEDIAN, _FARTHEST_MEDIAN = 0.02, 100.0


class DepthRig(NamedTuple):
    """A depth camera, and the (4, 4) that takes its points to the colour camera's frame."""

    camera: Intrinsics
    to_color: Array


class Shot(NamedTuple):
    """The images of one moment, each still in its own camera's pixels.

    Attributes:
        size: RGB's, also while RGB is out; None until there has been an RGB image.
        depth_rig: None where depth shares RGB's view.
        problems: One line for each thing that could not be decoded.
    """

    images: Mapping[Modality, Array]
    stamp: float | None
    size: Size | None
    intrinsics: Intrinsics | None = None
    depth_rig: DepthRig | None = None
    camera_pose: Array | None = None
    problems: Sequence[str] = ()


class Assembly(NamedTuple):
    """A frame of whatever was usable, and one line for each thing that is wrong."""

    frame: Frame
    problems: list[str]


def calibration_of(settings: SensorSettings) -> ThermalCalibration | None:
    named = settings.calibration
    return read_calibration(Path(named).expanduser()) if named else None


class Aligner:
    """Brings the images of successive shots into RGB's pixels, and leaves out the unusable."""

    def __init__(self, calibration: ThermalCalibration | None) -> None:
        self.watch = FreezeWatch()
        self._calibration = calibration

    def align(self, shot: Shot) -> Assembly:
        images, problems = {}, list(shot.problems)
        for modality, image in shot.images.items():
            try:
                if modality is Modality.THERMAL:
                    image = self._thermal(image, shot)
                elif modality is Modality.DEPTH:
                    image = _depth(image, shot)
                elif modality is Modality.EVENT:
                    _check_size(modality, image, shot.size, "align it to rgb pixel for pixel")
                elif is_black(image):  # It stays, as a picture to show; the tracker passes it over.
                    problems.append("rgb is black: check the light, the exposure and the lens cap")
                images[modality.value] = image
            except InputError as error:
                problems.append(str(error))
        pose = shot.camera_pose
        frame = Frame(**images, intrinsics=shot.intrinsics, stamp=shot.stamp, camera_pose=pose)
        return Assembly(frame, problems)

    def _thermal(self, thermal: Array, shot: Shot) -> Array:
        if self._calibration is None:
            advice = "run mmt calibrate on a recording, and set calibration to the file it writes"
            _check_size(Modality.THERMAL, thermal, shot.size, advice)
        if self.watch.is_frozen(thermal, shot.images.get(Modality.RGB), shot.stamp or 0.0):
            raise InputError(
                "thermal is frozen, and left out until it changes; "
                "a shutter calibration takes up to 3 s, and after that the driver needs a restart"
            )
        if self._calibration is not None:
            return self._calibration.warped(thermal, shot.size or self._calibration.rgb_size)
        # 0 means "no pixel". Raw counts never reach it, but an 8-bit picture's coldest parts do.
        return np.maximum(thermal, 1) if thermal.dtype == np.uint8 else thermal


def _depth(depth: Array, shot: Shot) -> Array:
    _check_depth_units(depth)
    if shot.size is None:
        return depth
    if shot.depth_rig and shot.intrinsics:
        camera, to_color = shot.depth_rig
        return register_depth(depth, camera, shot.intrinsics, to_color, shot.size)
    if size_of(depth) != shot.size and same_shape(size_of(depth), shot.size):
        # Holes and edges are never blended.
        return cv2.resize(depth, shot.size, interpolation=cv2.INTER_NEAREST_EXACT)
    _check_size(Modality.DEPTH, depth, shot.size, "registering it needs both cameras' intrinsics")
    return depth


def _check_size(modality: Modality, image: Array, size: Size | None, advice: str) -> None:
    """Stretching an image of another size would guess at its field of view."""
    if size is not None and size_of(image) != size:
        raise InputError(
            f"{modality} is {image.shape[1]}x{image.shape[0]} but rgb is {size.width}x{size.height}"
            f", so {modality} is left out: {advice}"
        )


def _check_depth_units(depth: Array) -> None:
    sample = depth[::8, ::8]
    sample = sample[sample > 0]
    if sample.size and not _NEAREST_MEDIAN <= (median := np.median(sample)) <= _FARTHEST_MEDIAN:
        limit = f"over {_FARTHEST_MEDIAN:g}" if median > 1 else f"under {_NEAREST_MEDIAN:g}"
        raise InputError(
            f"the median depth is {limit} m, so its unit is wrong: "
            "set depth_scale to the metres per unit, such as 0.001 for millimetres"
        )
