"""Fitting a calibration to matched pixels, and judging how far it can be trusted."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from multimodal_tracker.core.arrays import Array, Mask
from multimodal_tracker.sensors.calibration.model import MAX_DISTORTION, ThermalCalibration

_STEPS = 8
_NUDGE = 1e-5


class Matches(NamedTuple):
    """Pixels (N, 2) that show the same place. `firmness` (N, 2, 2) weighs a miss's direction."""

    thermal: Array
    rgb: Array
    firmness: Array

    def misses(self, calibration: ThermalCalibration) -> Array:
        """(N, 2), in RGB pixels."""
        return np.einsum("nij,nj->ni", self.firmness, calibration.to_rgb(self.thermal) - self.rgb)

    def distances(self, calibration: ThermalCalibration) -> Array:
        return np.linalg.norm(self.misses(calibration), axis=1)

    def only(self, chosen: Mask) -> Matches:
        return Matches(*(each[chosen] for each in self))


def refined(
    guess: ThermalCalibration, matches: Matches, scale: float, *, with_lens: bool = False
) -> ThermalCalibration:
    """Gauss-Newton steps, in which a miss of much over `scale` RGB pixels counts for little."""
    nudges = _NUDGE * np.eye(9)[: 8 + with_lens]
    for _ in range(_STEPS):
        misses = matches.misses(guess)
        weights = 1 / (1 + np.square(misses / scale).sum(axis=1, keepdims=True))
        slopes = [(matches.misses(moved(guess, each)) - misses) * weights for each in nudges]
        jacobian = np.reshape(slopes, (len(nudges), -1)).T
        step = np.linalg.lstsq(jacobian, -(misses * weights).ravel(), rcond=1e-6)[0]
        guess = moved(guess, step @ nudges)
    return guess


def uncertainty(fit: ThermalCalibration, matches: Matches, groups: Array, scale: float) -> Array:
    """The standard error (M,) in RGB pixels over the shared view, from leaving out each group.

    Unlike the residuals, it grows where the fit reaches past its matches, or rests on a few.
    """
    view = fit.to_thermal(fit.shared_view)
    places = [
        refined(fit, matches.only(groups != group), scale, with_lens=bool(fit.distortion)).to_rgb(
            view
        )
        for group in np.unique(groups)
    ]
    return np.sqrt((len(places) - 1) * np.var(places, axis=0).sum(axis=1))


def moved(calibration: ThermalCalibration, step: Array) -> ThermalCalibration:
    """A step (9,) in the homography's eight freedoms and the lens's one, all of like effect."""
    width, height = calibration.thermal_size
    radius = math.hypot(width, height) / 2
    from_unit = np.array([[radius, 0, width / 2], [0, radius, height / 2], [0, 0, 1]])
    change = (
        from_unit @ (np.eye(3) + np.append(step[:8], 0).reshape(3, 3)) @ np.linalg.inv(from_unit)
    )
    distortion = float(np.clip(calibration.distortion + step[8], -MAX_DISTORTION, MAX_DISTORTION))
    return replace(calibration, homography=calibration.homography @ change, distortion=distortion)
