"""Each benchmark's rules for comparing a tracker's boxes with the truth, frame by frame."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from multimodal_tracker.core.arrays import Array, Mask
from multimodal_tracker.core.box import Size
from multimodal_tracker.evaluation.choices import Protocol
from multimodal_tracker.recordings.recording import Truth


class Prediction(NamedTuple):
    """What some tracker gave for a sequence's N frames. Only ours records more than the first two.

    Attributes:
        boxes: (N, 4); NaN where there is none.
        confidences: (N,).
        positions: (N, 3) in metres; NaN where there is none.
        stamps: (N,) in seconds.
        latencies: (N,) in seconds; NaN where the tracker made no update.
        lost: (N,), the frames on which it said that it had lost the target.
    """

    boxes: Array
    confidences: Array | None = None
    positions: Array | None = None
    stamps: Array | None = None
    latencies: Array | None = None
    lost: Mask | None = None


@dataclass(frozen=True, eq=False)
class Comparison:
    """One sequence under one protocol. Every array is (N,).

    Attributes:
        overlap: IoU; 0 for a miss.
        error: The distance between the centres in pixels; infinite for a miss.
        normalized_error: The same, in widths and heights of the true box.
        distance: The 3D error in metres; infinite for a miss, NaN without 3D truth.
        confidence: The tracker's own, or else 1 for a box and 0 for none.
        has_confidence: Whether it is the tracker's own.
        labelled: The frames that long-term scores count: the target is visible or known absent.
        counted: The frames that success and precision count.
        visible: The counted frames that show the target.
    """

    overlap: Array
    error: Array
    normalized_error: Array
    distance: Array
    confidence: Array
    has_confidence: bool
    labelled: Mask
    counted: Mask
    visible: Mask

    def within(self, frames: Mask) -> Comparison:
        """The same, counting only these frames."""
        return replace(
            self,
            labelled=self.labelled & frames,
            counted=self.counted & frames,
            visible=self.visible & frames,
        )


def compare(
    prediction: Prediction, truth: Truth, protocol: Protocol, size: Size | None = None
) -> Comparison:
    """Apply a protocol's rules. `depthtrack` cuts boxes to the image, where its size is given."""
    boxes, truths = _prepared(prediction.boxes, truth, protocol, size)
    overlap = np.max([overlaps(boxes, each) for each in truths], axis=0)
    error = np.min([_center_errors(boxes, each, 1.0) for each in truths], axis=0)
    normalized = np.min([_center_errors(boxes, each, each[:, 2:]) for each in truths], axis=0)

    labelled = np.ones(len(boxes), bool) if truth.unlabelled is None else ~truth.unlabelled
    present = ~np.isnan(np.array(truths)).any(axis=2).all(axis=0)
    visible = np.logical_or.reduce([_has_area(each) for each in truths])
    if protocol in (Protocol.LASHER, Protocol.VISEVENT):
        excused = (truth.boxes <= 0).any(axis=1)
        overlap[excused] = error[excused] = normalized[excused] = 0
    counted = {Protocol.OTB: visible, Protocol.DEPTHTRACK: visible, Protocol.VISEVENT: labelled}

    confidence = prediction.confidences
    return Comparison(
        overlap=overlap,
        error=error,
        normalized_error=normalized,
        distance=_distances(prediction.positions, truth),
        confidence=1.0 * _has_area(boxes) if confidence is None else np.nan_to_num(confidence),
        has_confidence=confidence is not None,
        labelled=labelled,
        counted=counted.get(protocol, present),
        visible=visible,
    )


def overlaps(first: Array, second: Array) -> Array:
    """The IoU (N,) of boxes (N, 4), row by row; 0 where either is missing or empty."""
    low = np.maximum(first[:, :2], second[:, :2])
    high = np.minimum(first[:, :2] + first[:, 2:], second[:, :2] + second[:, 2:])
    shared = np.maximum(high - low, 0).prod(axis=1)
    union = first[:, 2:].prod(axis=1) + second[:, 2:].prod(axis=1) - shared
    return np.divide(shared, union, out=np.zeros(len(shared)), where=shared > 0).clip(max=1)


def _prepared(
    boxes: Array, truth: Truth, protocol: Protocol, size: Size | None
) -> tuple[Array, list[Array]]:
    """The boxes as the protocol's toolkit mends them, and the truths of which the best counts."""
    if protocol in (Protocol.RGBT234, Protocol.GTOT):
        return boxes, list(truth.stream_boxes or [truth.boxes])
    if protocol is Protocol.DEPTHTRACK:
        return _whole_pixels(boxes, size), [_whole_pixels(truth.boxes, size)]
    boxes = np.vstack([truth.boxes[:1], boxes[1:]])
    if protocol is Protocol.LASHER:
        boxes = repeat_previous(boxes, (boxes[:, 2] <= 0) | (boxes[:, 3] <= 0))
    elif protocol is Protocol.VISEVENT:
        boxes = repeat_previous(boxes, ~_has_area(boxes))
    return boxes, [truth.boxes]


def repeat_previous(boxes: Array, unusable: Mask) -> Array:
    """Replace each unusable box by the last usable one before it."""
    return boxes[np.maximum.accumulate(np.where(unusable, 0, np.arange(len(boxes))))]


def _whole_pixels(boxes: Array, size: Size | None) -> Array:
    """VOT's toolkit measures overlap by drawing the boxes on the image."""
    boxes = boxes.round()
    if size is None:
        return boxes
    low, high = boxes[:, :2].clip(0, size), (boxes[:, :2] + boxes[:, 2:]).clip(0, size)
    return np.hstack([low, high - low])


def _has_area(boxes: Array) -> Mask:
    return Truth(boxes).visible


def _center_errors(boxes: Array, truth: Array, unit: Array | float) -> Array:
    # Toolkits put the centre at w / 2 or at (w - 1) / 2; the difference of two is the same.
    offset = boxes[:, :2] + boxes[:, 2:] / 2 - truth[:, :2] - truth[:, 2:] / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = np.hypot(*(offset / unit).T)
    return np.where(np.isnan(errors), np.inf, errors)


def _distances(positions: Array | None, truth: Truth) -> Array:
    if positions is None or truth.positions is None:
        return np.full(len(truth.boxes), np.nan)
    distances = np.nan_to_num(np.linalg.norm(positions - truth.positions, axis=1), nan=np.inf)
    return np.where(np.isnan(truth.positions).any(axis=1), np.nan, distances)
