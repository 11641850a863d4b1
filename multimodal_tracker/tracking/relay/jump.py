"""The coarse search, which finds a target that has moved too far or is too plain for flow."""

from __future__ import annotations

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array

# The score that a jump of a pixel costs: of two look-alikes, the nearer wins.
_COST_A_PIXEL = 0.004
_LEVELS = 8  # Of each colour channel


def find_jump(first: Array, second: Array, points: Array) -> tuple[Array, float]:
    """The shift (2,) of the pixels around points (N, 2) between two views, and a score up to 1.

    As in Staple (Bertinetto et al.), correlation places a pattern exactly, and colour holds on to
    what turns or bends. The search is at half the views' resolution.
    """
    first, second = cv2.pyrDown(first), cv2.pyrDown(second)
    dots = np.zeros(first.shape[:2], np.uint8)
    columns, rows = (points / 2).astype(int).T
    dots[rows, columns] = 1
    core = cv2.dilate(dots, np.ones((3, 3), np.uint8))
    outlined = cv2.dilate(core, np.ones((3, 3), np.uint8))
    x, y, w, h = cv2.boundingRect(outlined)
    own = np.s_[y : y + h, x : x + w]

    scores = cv2.matchTemplate(second, first[own], cv2.TM_CCOEFF_NORMED, mask=outlined[own])
    scores[~(np.abs(scores) <= 1.01)] = 0  # A flat patch divides by nothing.
    if first.ndim == 3:
        before, after = _likeness(first, second, core)
        colour = cv2.matchTemplate(after, core[own].astype(np.float32), cv2.TM_CCORR)
        scores = (scores + colour / (before * core).sum()) / 2
    down, across = np.indices(scores.shape, np.float32).reshape(2, -1)
    jumps = 2 * np.column_stack([across - x, down - y])
    best = (scores.ravel() - _COST_A_PIXEL * np.hypot(*jumps.T)).argmax()
    return jumps[best], float(scores.flat[best])


def _likeness(first: Array, second: Array, core: Array) -> tuple[Array, Array]:
    """For each pixel of both views, the share of its colour in the first that is the target's."""
    before, after = (view // (256 // _LEVELS) @ _LEVELS ** np.arange(3) for view in (first, second))
    own, every = (
        np.bincount(bins, minlength=_LEVELS**3) for bins in (before[core > 0], before.flat)
    )
    shares = (own / (every + 1)).astype(np.float32)
    return shares[before], shares[after]
