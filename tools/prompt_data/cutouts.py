"""Things to paste: each is a list of poses, and a pose is (H, W, 5) of RGB, warmth and opacity."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from multimodal_tracker import Frame
from multimodal_tracker.core.arrays import Array, Mask


def trimmed(pose: Array) -> Array:
    x, y, w, h = cv2.boundingRect((pose[..., 4] > 64).view(np.uint8))
    return pose[y : y + h, x : x + w]


def shrunk(pose: Array, factor: float) -> Array:
    size = [max(round(factor * side), 2) for side in pose.shape[1::-1]]
    parts = pose[..., :4], pose[..., 4]  # OpenCV averages at most four channels.
    return np.dstack([cv2.resize(part, size, interpolation=cv2.INTER_AREA) for part in parts])


def cut_out(frame: Frame, mask: Mask, in_smoke: bool) -> Array:
    """Smoke hides the colours, so there the shades of warmth stand in for them."""
    colours = np.dstack([frame.thermal * (0.6, 0.5, 0.45)[i] for i in range(3)])
    layers = [colours if in_smoke else frame.rgb, frame.thermal, 255 * mask]
    return trimmed(np.dstack(layers).astype(np.uint8))


def save_poses(poses: Sequence[Array], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(path, *poses)


def load_poses(path: Path) -> list[Array]:
    return list(np.load(path).values())
