"""A result as detections, status, bearing and odometry."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Vector3Stamped
from nav_msgs.msg import Odometry
from std_msgs.msg import Header
from vision_msgs.msg import (
    Detection2D,
    Detection2DArray,
    Detection3D,
    Detection3DArray,
    ObjectHypothesisWithPose,
)

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Box
from multimodal_tracker.core.camera import transform_points
from multimodal_tracker.core.track import Status, Track
from multimodal_tracker.ros.geometry import pose_message, vector_message
from multimodal_tracker.ros.result import Finding, Identity, Result

_UNKNOWN_VARIANCE = 1e6


class Motion(NamedTuple):
    """The target's position (3,), velocity (3,) and their covariance (6, 6) in a header's frame."""

    header: Header
    position: Array
    velocity: Array
    covariance: Array


def detection_of(header: Header, box: Box) -> Detection2D:
    detection = Detection2D(header=header)
    bbox = detection.bbox
    bbox.center.position.x, bbox.center.position.y = map(float, box.center)
    bbox.size_x, bbox.size_y = float(box.w), float(box.h)
    return detection


def detections_2d(result: Result) -> Detection2DArray:
    array = Detection2DArray(header=result.view.header)
    for target, track, _ in result.findings:
        if track.box is not None:
            detection = detection_of(array.header, track.box)
            detection.id, detection.results = target.id, [_hypothesis(target, track)]
            array.detections.append(detection)
    return array


def detections_3d(result: Result) -> Detection3DArray:
    """A target with a position but no oriented box gets a box of no size."""
    array = Detection3DArray(header=result.view.header)
    for target, track, _ in result.findings:
        if track.position is None:
            continue
        results = [_hypothesis(target, track)]
        detection = Detection3D(header=array.header, id=target.id, results=results)
        if track.box3d is None:
            detection.bbox.center = pose_message(track.position)
        else:
            detection.bbox.center = pose_message(track.box3d.center, track.box3d.rotation)
            detection.bbox.size = vector_message(track.box3d.extent)
        array.detections.append(detection)
    return array


def status(result: Result) -> DiagnosticArray:
    values = {
        "image_width": result.view.frame.size.width,
        "processing_ms": f"{1000 * result.seconds:.1f}",
        "latency_ms": f"{1000 * result.latency:.1f}",
    }
    entries = [_target_status(each, values) for each in result.findings]
    entries = entries or [diagnostic_status("target", DiagnosticStatus.OK, "idle", values)]
    return DiagnosticArray(header=result.view.header, status=entries)


def _target_status(finding: Finding, shared: Mapping[str, object]) -> DiagnosticStatus:
    track = finding.track
    values = {
        "id": finding.target.id,
        "score": f"{track.score:.6f}",
        "unseen_for": f"{track.unseen_for:.3f}",
        "streams": ",".join(map(str, track.streams)),
        "source": "carried" if finding.is_carried else "network",
        **shared,
    }
    level = DiagnosticStatus.OK if track.status is Status.TRACKING else DiagnosticStatus.WARN
    return diagnostic_status(finding.target.frame("target"), level, str(track.status), values)


def diagnostic_status(
    name: str, level: bytes, message: str, values: Mapping[str, object]
) -> DiagnosticStatus:
    pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
    return DiagnosticStatus(name=name, level=level, message=message, values=pairs)


def values_of(entry: DiagnosticStatus) -> dict[str, str]:
    return {each.key: each.value for each in entry.values}


def bearing(result: Result) -> Vector3Stamped | None:
    """The unit vector towards the centre of the oldest target's box, in the optical frame."""
    intrinsics = result.view.frame.intrinsics
    box = result.findings[0].track.box if result.findings else None
    if intrinsics is None or box is None:
        return None
    ray = intrinsics.back_project(np.array([box.center]) - 0.5, np.ones(1))[0]
    vector = vector_message(ray / np.linalg.norm(ray))
    return Vector3Stamped(header=result.view.header, vector=vector)


def motions_in(fixed_frame: str, result: Result) -> dict[Identity, Motion]:
    """Of the targets with a position: in the fixed frame, or the camera's if none is named."""
    header = result.view.header
    pose = result.view.frame.camera_pose if fixed_frame else np.eye(4)
    if pose is None:
        return {}
    rotation = np.kron(np.eye(2), pose[:3, :3])
    return {
        target: Motion(
            Header(stamp=header.stamp, frame_id=fixed_frame or header.frame_id),
            transform_points(pose, np.array(track.position)),
            pose[:3, :3] @ (track.velocity or (0.0, 0.0, 0.0)),
            rotation @ _covariance(track) @ rotation.T,
        )
        for target, track, _ in result.findings
        if track.position is not None
    }


def odometry(motion: Motion, target_frame: str) -> Odometry:
    """The target's frame has its parent's axes, so the twist reads the same in both."""
    message = Odometry(header=motion.header, child_frame_id=target_frame)
    message.pose.pose = pose_message(motion.position)
    message.pose.covariance = _with_unknown_rotation(motion.covariance[:3, :3])
    message.twist.twist.linear = vector_message(motion.velocity)
    message.twist.covariance = _with_unknown_rotation(motion.covariance[3:, 3:])
    return message


def _hypothesis(target: Identity, track: Track) -> ObjectHypothesisWithPose:
    message = ObjectHypothesisWithPose()
    message.hypothesis.class_id = target.label or "target"
    message.hypothesis.score = float(track.score)
    if track.position is not None:
        message.pose.pose = pose_message(track.position)
        message.pose.covariance = _with_unknown_rotation(_covariance(track)[:3, :3])
    return message


def _covariance(track: Track) -> Array:
    return _UNKNOWN_VARIANCE * np.eye(6) if track.covariance is None else track.covariance


def _with_unknown_rotation(covariance: Array) -> Array:
    full = _UNKNOWN_VARIANCE * np.eye(6)
    full[:3, :3] = covariance
    return full.ravel()
