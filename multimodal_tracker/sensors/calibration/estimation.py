"""A calibration from images or from point pairs, or else the reason why none can be trusted."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Size, size_of
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.sensors.calibration.edges import ImagePair
from multimodal_tracker.sensors.calibration.fitting import Matches, moved, refined, uncertainty
from multimodal_tracker.sensors.calibration.matching import BLOCKS, match_blocks
from multimodal_tracker.sensors.calibration.model import ThermalCalibration
from multimodal_tracker.sensors.calibration.search import rough_homographies
from multimodal_tracker.sensors.pixels import is_inside

_GUESSES = 3
# A stretch, a shear and two keystones, each way: what a guess's scale, turn and shift cannot fit
_SLANTS = 0.08 * np.vstack([np.eye(9)[[4, 1, 6, 7]] * sign for sign in (1, -1)])
_COARSE_SIDE, _COARSE_ROUNDS = 120, 2
_SIDES = (_COARSE_SIDE, 240, 400)  # of the shared view, in each later round of matching
_FINEST_PIXEL = 1.25  # of RGB's: more detail than either camera has would be noise
_LEAST_BLOCKS = BLOCKS // 3
_LEAST_POINTS = 6  # any four fit exactly, right or wrong
_LEAST_FOR_LENS = 12
_LEAST_OVERLAP = 0.05
_LEAST_SPREAD = 0.15
_REGIONS = 12


class Fit(NamedTuple):
    """A calibration, the matches that agree with it, and its expected error in RGB pixels."""

    calibration: ThermalCalibration
    matches: Matches
    error: float


def fit_to_images(pairs: Sequence[ImagePair]) -> Fit:
    """Align the edges that both streams show; the pairs all have the same two sizes."""
    sizes = size_of(pairs[0].thermal), size_of(pairs[0].rgb)
    guesses = [
        ThermalCalibration(*sizes, each) for each in islice(rough_homographies(pairs), _GUESSES)
    ]
    likeliest = max(guesses, key=lambda each: len(match_blocks(pairs, each, _COARSE_SIDE).rgb))
    # Steps and railings also fit one period off, so the fit has to start near every true slant.
    starts = [*guesses, *(moved(likeliest, slant) for slant in _SLANTS)]
    # Only the best is judged: a second try at a doubtful scene is a second chance to be wrong.
    _, guess = max((_settled(pairs, each) for each in starts), key=itemgetter(0))
    try:
        return _polished(pairs, guess)
    except InputError as error:
        raise InputError(
            f"no calibration, as {error}: record a well-lit scene with edges all over it, at the "
            "distance of your targets, or pass --points"
        ) from None


def fit_to_points(thermal: Array, rgb: Array, thermal_size: Size, rgb_size: Size) -> Fit:
    """From pixels (N, 2) that someone matched. Up to a fifth of the pairs may be mistakes."""
    for name, pixels, size in (("thermal", thermal, thermal_size), ("rgb", rgb, rgb_size)):
        for x, y in pixels[~is_inside(pixels, Size(size.width + 1, size.height + 1))]:
            raise InputError(f"{x:g},{y:g} is outside the {size.width}x{size.height} {name} image")
    thermal, rgb = np.hsplit(np.unique(np.hstack([thermal, rgb]), axis=0), 2)
    if (count := len(rgb)) < _LEAST_POINTS:
        raise InputError(f"{count} pairs cannot be checked: give at least {_LEAST_POINTS}")
    homography, _ = cv2.findHomography(thermal, rgb, cv2.RANSAC, max(rgb_size) / 40)
    try:
        if homography is None or np.linalg.matrix_rank(homography) < 3:
            raise InputError("the pairs lie on a line")
        guess = ThermalCalibration(thermal_size, rgb_size, homography)
        matches = Matches(thermal, rgb, np.tile(np.eye(2), (count, 1, 1)))
        scale = 2.5 * _tolerance(guess)
        calibration = _simplest(guess, matches, scale)
        agreeing = matches.only(matches.distances(calibration) < scale)
        if len(agreeing.rgb) < max(0.8 * count, _LEAST_POINTS):
            raise InputError(f"only {len(agreeing.rgb)} of the {count} pairs agree")
        final = refined(calibration, agreeing, scale, with_lens=bool(calibration.distortion))
        # Leaving one of a few points out overstates the error, so they get more room.
        return _judged(final, agreeing, scale, 1.5 * _tolerance(final))
    except InputError as error:
        raise InputError(
            f"no calibration, as {error}: mark more points, all over the view and at one distance"
        ) from None


def _settled(
    pairs: Sequence[ImagePair], guess: ThermalCalibration
) -> tuple[int, ThermalCalibration]:
    """How many places agree with the coarse fit that a guess leads to, and that fit."""
    try:
        for _ in range(_COARSE_ROUNDS):
            guess, matches, pixel = _improved(pairs, guess, _COARSE_SIDE)
    except InputError:
        return 0, guess
    return int((matches.distances(guess) < pixel).sum()), guess


def _improved(
    pairs: Sequence[ImagePair], guess: ThermalCalibration, side: int
) -> tuple[ThermalCalibration, Matches, float]:
    """One round of matching: the new fit, its matches, and their pixel's size in RGB pixels."""
    _check_view(guess)
    pixel = max(guess.shared_side / side, _FINEST_PIXEL, guess.magnification / 2)
    matches = match_blocks(pairs, guess, guess.shared_side / pixel)
    if len(matches.rgb) < _LEAST_BLOCKS:
        raise InputError("rgb and thermal have too few edges in common")
    return _simplest(guess, matches, pixel), matches, pixel


def _polished(pairs: Sequence[ImagePair], guess: ThermalCalibration) -> Fit:
    for side in _SIDES:
        coarser = guess
        guess, matches, pixel = _improved(pairs, guess, side)
    agreeing = matches.only(matches.distances(guess) < pixel)
    if len(agreeing.rgb) < 2 * len(matches.rgb) / 3:
        raise InputError(f"only {len(agreeing.rgb)} of {len(matches.rgb)} matched places agree")
    # Where coarse and fine edges disagree, the scene has parts at very different distances.
    rivals = coarser, refined(guess, matches, pixel, with_lens=True)
    view = guess.to_thermal(guess.shared_view)
    doubt = np.linalg.norm([each.to_rgb(view) - guess.shared_view for each in rivals], axis=2)
    return _judged(guess, agreeing, pixel, _tolerance(guess), doubt.max(axis=0))


def _simplest(guess: ThermalCalibration, matches: Matches, scale: float) -> ThermalCalibration:
    """A fit with lens distortion only if that explains the matches clearly better."""

    def fitted(start: ThermalCalibration, with_lens: bool) -> ThermalCalibration:
        rough = refined(start, matches, 4 * scale, with_lens=with_lens)
        return refined(rough, matches, scale, with_lens=with_lens)

    def cost(fit: ThermalCalibration) -> float:
        return float(np.minimum(matches.distances(fit), 2 * scale).mean())

    plain = fitted(replace(guess, distortion=0.0), with_lens=False)
    if len(matches.rgb) < _LEAST_FOR_LENS:
        return plain
    bent = fitted(guess, with_lens=True)
    return bent if cost(bent) < (0.97 - 3 / len(matches.rgb)) * cost(plain) - scale / 100 else plain


def _judged(
    calibration: ThermalCalibration,
    matches: Matches,
    scale: float,
    tolerance: float,
    doubt: Array | float = 0.0,
) -> Fit:
    _check_view(calibration)
    # Neighbours err together, so they are left out together: in wedges around the middle.
    x, y = (matches.rgb - matches.rgb.mean(axis=0)).T
    groups = np.arctan2(y, x).argsort().argsort() * _REGIONS // len(x)
    rests = (matches.rgb[groups != group].astype(np.float32) for group in np.unique(groups))
    spread = min(cv2.contourArea(cv2.convexHull(rest)) for rest in rests)
    if spread < _LEAST_SPREAD * calibration.shared_side**2:
        raise InputError("the matched places cover too little of the view")
    error = float(np.hypot(uncertainty(calibration, matches, groups, scale), doubt).mean())
    if not error <= tolerance:
        raise InputError(f"the fit may be {error:.1f} px off, and the limit is {tolerance:.1f}")
    return Fit(calibration, matches, error)


def _check_view(calibration: ThermalCalibration) -> None:
    """A sound homography keeps the whole thermal image on one side of its horizon."""
    width, height = calibration.thermal_size
    scales = calibration.homography[2] @ [[0, width, 0, width], [0, 0, height, height], [1] * 4]
    is_sound = np.linalg.matrix_rank(calibration.homography) == 3 and min(scales / scales[0]) > 0
    least_side = math.sqrt(_LEAST_OVERLAP * math.prod(calibration.rgb_size))
    if not (is_sound and calibration.shared_side > least_side):
        raise InputError("the best fit leaves the cameras almost no view in common")


def _tolerance(calibration: ThermalCalibration) -> float:
    """In RGB pixels: 2 at 640x480, unless thermal's own pixels are much coarser."""
    return max(math.hypot(*calibration.rgb_size) / 400, calibration.magnification / 2)
