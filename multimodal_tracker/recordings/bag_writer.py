"""Writing a recording as a ROS 2 bag, without loss."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Box, Size
from multimodal_tracker.core.camera import Intrinsics
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.files import written_atomically
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.recordings.bag_types import FORMAT_KEY, FORMAT_VERSION, ros2_types
from multimodal_tracker.recordings.recording import MODEL_LABELLED, Recording, Truth
from multimodal_tracker.recordings.settings import Storage
from multimodal_tracker.sensors.poses import pose_values
from multimodal_tracker.sensors.stamps import NANOSECONDS, nanoseconds_from

CAMERA_FRAME, FIXED_FRAME = "camera_optical_frame", "world"
# Version 9 stores QoS as a list, which Humble cannot parse. With no QoS recorded, both Humble and
# Jazzy play reliably, which suits every subscriber.
_METADATA_VERSION: Any = 8


def write_bag(
    recording: Recording,
    path: Path,
    storage: Storage = Storage.SQLITE3,
    frames: Iterable[Frame] | None = None,
) -> None:
    """Write a new bag folder, whole or not at all.

    `frames` stands in for `recording.frames()`, for callers that show progress.
    """
    if path.exists():
        raise InputError(f"{path} exists, and a bag is never overwritten: choose another name")
    plugin = StoragePlugin[Storage(storage).name]
    if plugin is StoragePlugin.SQLITE3 and set("#?%") & set(str(path.absolute())):
        # rosbags hands SQLite the path as a URI, which would then name another file.
        raise InputError(f"{path.absolute()}: the path of an sqlite3 bag cannot hold #, ? or %")
    try:
        with (
            written_atomically(path) as scratch,
            Writer(scratch, version=_METADATA_VERSION, storage_plugin=plugin) as writer,
        ):
            _write(writer, recording, recording.frames() if frames is None else frames)
    except sqlite3.Error as error:
        raise InputError(f"cannot write {path}: {error}") from None


def _write(writer: Writer, recording: Recording, frames: Iterable[Frame]) -> None:
    truth, types = recording.truth, ros2_types()
    connections: dict[str, Connection] = {}
    time = shift = 0
    for index, frame in enumerate(frames):
        stamp = nanoseconds_from(frame.stamp or 0.0)
        if stamp + shift < time:  # Stamps may jump back, but a bag is sorted by time of recording.
            shift = time + round(NANOSECONDS / recording.fps) - stamp
        time = stamp + shift
        for topic, message in _messages(frame, stamp, truth, index):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=types)
            writer.write(connections[topic], time, types.serialize_cdr(message, kind))
    writer.set_custom_data(FORMAT_KEY, FORMAT_VERSION)
    writer.set_custom_data("modality", str(recording.modality))
    if "/tf" in connections:
        writer.set_custom_data("fixed_frame", FIXED_FRAME)
    if truth is not None and truth.model_labelled:
        writer.set_custom_data("truth", MODEL_LABELLED)


def _messages(
    frame: Frame, time: int, truth: Truth | None, index: int
) -> Iterator[tuple[str, Any]]:
    """A frame's topics and messages. What describes an image comes before it."""
    stamp = _new("builtin_interfaces/Time", *divmod(time, NANOSECONDS))
    header = _new("std_msgs/Header", stamp, CAMERA_FRAME)
    if frame.camera_pose is not None:
        yield "/tf", _transforms(_new("std_msgs/Header", stamp, FIXED_FRAME), frame.camera_pose)
    for modality, image in frame.images.items():
        if frame.intrinsics is not None and modality in (Modality.RGB, Modality.DEPTH):
            yield f"/{modality}/camera_info", _camera_info(header, frame.intrinsics, frame.size)
        if modality is Modality.THERMAL and not image.all():
            image = image.astype(np.uint16)  # in 8 bits, 0 would be read as cold, not as absent
        yield f"/{modality}/image", _image(header, image)
    if truth is not None and (truth.unlabelled is None or not truth.unlabelled[index]):
        position = None if truth.positions is None else truth.positions[index]
        yield "/truth", _detections(header, Box(*truth.boxes[index]), position)


def _new(name: str, *fields: Any) -> Any:
    return ros2_types().types[name.replace("/", "/msg/")](*fields)


def _image(header: Any, image: Array) -> Any:
    if image.dtype.kind == "f":
        image, encoding = image.astype(np.float32, copy=False), "32FC1"
    else:
        encoding = "rgb8" if image.ndim == 3 else f"mono{8 * image.itemsize}"
    data = np.ascontiguousarray(image).view(np.uint8).ravel()
    height, width = image.shape[:2]
    return _new("sensor_msgs/Image", header, height, width, encoding, 0, data.size // height, data)


def _camera_info(header: Any, camera: Intrinsics, size: Size) -> Any:
    distortion = np.pad(np.array(camera.distortion), (0, max(0, 5 - len(camera.distortion))))
    model = "plumb_bob" if len(distortion) == 5 else "rational_polynomial"
    matrices = (camera.matrix, np.eye(3), camera.matrix @ np.eye(3, 4))
    whole = _new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    fields = (size.height, size.width, model, distortion, *map(np.ravel, matrices), 0, 0, whole)
    return _new("sensor_msgs/CameraInfo", header, *fields)


def _transforms(header: Any, pose: Array) -> Any:
    values = pose_values(pose)
    shift = _new("geometry_msgs/Vector3", *values[:3])
    transform = _new(
        "geometry_msgs/Transform", shift, _new("geometry_msgs/Quaternion", *values[3:])
    )
    stamped = _new("geometry_msgs/TransformStamped", header, CAMERA_FRAME, transform)
    return _new("tf2_msgs/TFMessage", [stamped])


def _detections(header: Any, box: Box, position: Array | None) -> Any:
    if np.isnan(box).any():
        return _new("vision_msgs/Detection2DArray", header, [])
    results = []
    if position is not None and np.isfinite(position).all():
        unturned = _new("geometry_msgs/Quaternion", 0.0, 0.0, 0.0, 1.0)
        pose = _new("geometry_msgs/Pose", _new("geometry_msgs/Point", *position), unturned)
        exact = _new("geometry_msgs/PoseWithCovariance", pose, np.zeros(36))
        hypothesis = _new("vision_msgs/ObjectHypothesis", "target", 1.0)
        results.append(_new("vision_msgs/ObjectHypothesisWithPose", hypothesis, exact))
    center = _new("vision_msgs/Pose2D", _new("vision_msgs/Point2D", *box.center), 0.0)
    bbox = _new("vision_msgs/BoundingBox2D", center, box.w, box.h)
    detection = _new("vision_msgs/Detection2D", header, results, bbox, "target")
    return _new("vision_msgs/Detection2DArray", header, [detection])
