"""Judging a network in training by how it tracks."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch

from multimodal_tracker.core.choices import Backend, Modality
from multimodal_tracker.core.settings import TrackerSettings
from multimodal_tracker.evaluation.choices import Protocol
from multimodal_tracker.evaluation.metrics import summarize
from multimodal_tracker.evaluation.protocols import Prediction, compare, repeat_previous
from multimodal_tracker.evaluation.results import Results
from multimodal_tracker.evaluation.run import find_start, track_recording
from multimodal_tracker.models.network import Network
from multimodal_tracker.recordings.recording import Recording
from multimodal_tracker.runtime.eager import EagerRuntime
from multimodal_tracker.runtime.engine import Engine
from multimodal_tracker.tracking.tracker import Tracker


def success(
    network: Network, recordings: Sequence[Recording], modality: Modality, device: torch.device
) -> float:
    """In percent, as `mmt eval` scores it under the `otb` protocol."""
    settings = TrackerSettings(network.spec.name, modality, backend=Backend.EAGER)
    tracker = Tracker(Engine(network.spec, EagerRuntime(network.eval(), device), "", settings))
    comparisons = []
    for recording in recordings:
        assert recording.truth is not None
        boxes = Results.from_steps(track_recording(tracker, recording, find_start(recording))).boxes
        prediction = Prediction(repeat_previous(boxes, np.isnan(boxes[:, 0])))
        comparisons.append(compare(prediction, recording.truth, Protocol.OTB))
    return summarize(comparisons, Protocol.OTB).scores["success"]
