"""A picture by which a person can check a calibration."""

from __future__ import annotations

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import size_of
from multimodal_tracker.sensors.calibration.estimation import Fit

_EDGE, _MATCH = (0, 255, 0), (255, 0, 255)
_LEAST_TILES = 8


def draw_overlay(rgb: Array, thermal: Array, fit: Fit) -> Array:
    """Thermal's edges and the matches on RGB, beside a chequerboard of both: (H, 2 W, 3) RGB."""
    ranks = np.searchsorted(np.sort(thermal[::4, ::4], axis=None), thermal)
    levels = cv2.normalize(ranks.astype(np.float32), None, 1, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    aligned = fit.calibration.warped(levels, size_of(rgb))
    smooth = cv2.GaussianBlur(aligned, (0, 0), max(fit.calibration.magnification, 1.5))
    outlined = rgb.copy()
    outlined[cv2.Canny(smooth, 20, 50) > 0] = _EDGE
    for x, y in fit.matches.rgb.round().astype(int).tolist():
        cv2.circle(outlined, (x, y), 3, _MATCH, 1, cv2.LINE_AA)
    tiles = (np.indices(aligned.shape) * _LEAST_TILES // min(aligned.shape)).sum(axis=0)
    chequered = np.where(((tiles % 2 == 0) & (aligned > 0))[..., None], aligned[..., None], rgb)
    return np.hstack([outlined, chequered])
