"""From the messages of one moment to a Frame, for the node and the bag reader alike."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Size, size_of
from multimodal_tracker.core.camera import Intrinsics
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.sensors.alignment import Aligner, Assembly, DepthRig, Shot, calibration_of
from multimodal_tracker.sensors.camera_info import intrinsics_from, is_rectified
from multimodal_tracker.sensors.decoding import decode_image
from multimodal_tracker.sensors.settings import SensorSettings

# Takes a target and a source frame; gives the (4, 4) that moves points from source to target.
TransformLookup = Callable[[str, str], Array | None]


class RgbView(NamedTuple):
    """The size and TF frame of the newest RGB image, which hold while RGB is out."""

    size: Size | None = None
    frame_id: str = ""


class FrameAssembler:
    """Decodes and aligns the messages of a live camera. A bad one is named, never raised.

    Attributes:
        camera_info: The newest `CameraInfo` of RGB and of depth; the owner keeps it current.
    """

    def __init__(
        self, settings: SensorSettings, lookup: TransformLookup, topics: Mapping[Modality, str]
    ) -> None:
        self._decoder = ShotDecoder(settings, lookup, topics)
        self._aligner = Aligner(calibration_of(settings))
        self.camera_info = self._decoder.camera_info

    def assemble(
        self, messages: Mapping[Modality, Any], stamp: float, camera_pose: Array | None = None
    ) -> Assembly:
        return self.completed(Frame(stamp=stamp, camera_pose=camera_pose), messages)

    def completed(self, frame: Frame, messages: Mapping[Modality, Any]) -> Assembly:
        """A frame of RGB alone, with its second stream added once it turns out to be needed."""
        return self._aligner.align(self._decoder.decode(messages, frame))


class ShotDecoder:
    """Decodes images, and finds the cameras that took them in camera info and TF."""

    def __init__(
        self, settings: SensorSettings, lookup: TransformLookup, topics: Mapping[Modality, str]
    ) -> None:
        """`topics` are the images' resolved names, which tell whether they are rectified."""
        self.camera_info: dict[Modality, Any] = {}
        self.view = RgbView()
        self._settings, self._lookup, self._topics = settings, lookup, topics

    def decode(self, messages: Mapping[Modality, Any], known: Frame) -> Shot:
        """The messages' images, beside the stamp, pose and images that are `known` already."""
        images, problems = known.images, []
        for modality, message in messages.items():
            try:
                images[modality] = decode_image(message, modality, self._settings.depth_scale)
            except InputError as error:
                problems.append(str(error))
        rgb = images.get(Modality.RGB)
        size = self.view.size if rgb is None else size_of(rgb)
        if rgb is not None and Modality.RGB in messages:
            self.view = RgbView(size, messages[Modality.RGB].header.frame_id)
        camera = self._intrinsics(Modality.RGB, size, problems)
        rig = None
        if size and Modality.DEPTH in images and not self._settings.depth_registered:
            depth_size = size_of(images[Modality.DEPTH])
            depth_camera = self._intrinsics(Modality.DEPTH, depth_size, problems)
            try:
                rig = self._rig(camera, depth_camera, messages[Modality.DEPTH].header.frame_id)
            except InputError as error:
                del images[Modality.DEPTH]
                problems.append(str(error))
        return Shot(images, known.stamp, size, camera, rig, known.camera_pose, problems)

    def _rig(
        self, camera: Intrinsics | None, depth_camera: Intrinsics | None, frame_id: str
    ) -> DepthRig | None:
        rgb_frame_id, frame_id = self.view.frame_id.lstrip("/"), frame_id.lstrip("/")
        if frame_id == rgb_frame_id or not (frame_id and rgb_frame_id):
            if camera is None or depth_camera is None or depth_camera == camera:
                return None
            return DepthRig(depth_camera, np.eye(4))
        to_color = self._lookup(rgb_frame_id, frame_id)
        if camera is None or depth_camera is None or to_color is None:
            needs = {"rgb camera info": camera, "depth camera info": depth_camera}
            missing = [name for name, value in needs.items() if value is None]
            missing += ["a transform between the two"] * (to_color is None)
            raise InputError(
                f"depth is in frame {frame_id!r} but rgb in {rgb_frame_id!r}, and registering it "
                f"needs {' and '.join(missing)}; if it is registered already, set depth_registered"
            )
        return DepthRig(depth_camera, to_color)

    def _intrinsics(
        self, modality: Modality, size: Size | None, problems: list[str]
    ) -> Intrinsics | None:
        if size is None or modality not in self.camera_info:
            return None
        rectified = is_rectified(self._topics.get(modality, ""))
        try:
            return intrinsics_from(self.camera_info[modality], size, rectified=rectified)
        except InputError as error:
            problems.append(f"{modality} camera info: {error}")
            return None
