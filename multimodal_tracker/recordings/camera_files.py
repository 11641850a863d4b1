"""The camera files of a sequence folder."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.camera import Intrinsics
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.numberfile import read_numbers
from multimodal_tracker.sensors.alignment import DepthRig
from multimodal_tracker.sensors.poses import pose_matrix, pose_values


@dataclass(frozen=True, eq=False)
class CameraFiles:
    """What a folder says of its cameras.

    Attributes:
        camera: From `cam_K.txt`.
        depth_rig: From `depth_K.txt` and `depth_to_color.txt`; None where depth is registered.
        poses: (N, 4, 4), from the colour camera to the world. `poses.txt` holds the depth
            camera's, which is the one that RGB-D odometry follows.
    """

    camera: Intrinsics | None
    depth_rig: DepthRig | None
    poses: Array | None


def read_camera_files(folder: Path, length: int) -> CameraFiles:
    """Read whichever camera files a sequence of `length` frames has."""
    names = ("cam_K.txt", "depth_K.txt", "depth_to_color.txt")
    camera, depth_camera, extrinsics = paths = [folder / name for name in names]
    if depth_camera.exists() or extrinsics.exists():
        for path in paths:
            if not path.exists():
                raise InputError(f"{path} is missing: registering depth needs {', '.join(names)}")
    depth_to_color = _read_poses(extrinsics, 1)[0] if extrinsics.exists() else np.eye(4)
    poses = None
    if (folder / "poses.txt").exists():
        poses = _read_poses(folder / "poses.txt", length) @ np.linalg.inv(depth_to_color)
    lens = _read_camera(depth_camera)
    return CameraFiles(
        _read_camera(camera), DepthRig(lens, depth_to_color) if lens else None, poses
    )


def _read_camera(path: Path) -> Intrinsics | None:
    if not path.exists():
        return None
    matrix = _read_matrices(path, 1, 3)[0]
    (fx, _, cx), (_, fy, cy), last = matrix.tolist()
    if not (fx > 0 and fy > 0 and last == [0, 0, 1]):
        raise InputError(f"{path} is no camera matrix: its rows are fx 0 cx, 0 fy cy and 0 0 1")
    return Intrinsics(fx, fy, cx, cy)


def _read_poses(path: Path, count: int) -> Array:
    """(count, 4, 4), with the rotations made exact: files round them."""
    written = _read_matrices(path, count, 4)
    poses = np.array([pose_matrix(pose_values(pose)) for pose in written])
    wrong = np.flatnonzero(np.abs(poses - written).max(axis=(1, 2)) > 0.01)
    if wrong.size:
        raise InputError(f"{path}: matrix {wrong[0] + 1} is no rigid transform, written by rows")
    return poses


def _read_matrices(path: Path, count: int, side: int) -> Array:
    values = np.concatenate(list(read_numbers(path).rows.values()))
    values = values[np.isfinite(values)]  # without empty cells
    if values.size != count * side**2:
        wanted = f"a {side}x{side} matrix" + f" for each of {count} frames" * (count > 1)
        raise InputError(f"{path} has {values.size} numbers, but must hold {wanted}")
    return values.reshape(count, side, side)
