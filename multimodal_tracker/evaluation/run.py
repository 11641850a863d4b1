"""The one loop that tracks a recording."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from multimodal_tracker.core.box import Box
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.core.marking import Mark, checked_target
from multimodal_tracker.core.track import Status, Track
from multimodal_tracker.evaluation.live import Clock, Hold, Simulation, timed
from multimodal_tracker.evaluation.live import Step as Step
from multimodal_tracker.evaluation.peers import Peer
from multimodal_tracker.recordings.recording import Recording
from multimodal_tracker.tracking.relay import Relay

if TYPE_CHECKING:
    from multimodal_tracker.tracking.tracker import Tracker

Follower: TypeAlias = "Tracker | Peer"

_FRAMES_AHEAD = 4
_NOT_STARTED = Track(Status.LOST, 0.0)


class Start(NamedTuple):
    """The target, and the number of the frame that it is marked on, from 0."""

    frame: int
    target: Mark


def find_start(recording: Recording, target: Mark | None = None) -> Start:
    """The target on the first frame, or else the truth's first box. It must be on the image."""
    index = 0
    if target is None:
        truth = recording.truth
        if truth is None or not truth.visible.any():
            raise InputError(f"{recording.name} has no true box to start from, and none was given")
        index = int(truth.visible.argmax())
        target = Box(*truth.boxes[index].tolist())
    frame = next(islice(recording.frames(), index, None), None)
    if frame is None or not frame.images:
        raise InputError(f"{recording.name}: frame {index + 1}, the first to track, has no image")
    checked_target(target, frame.size)
    return Start(index, target)


def track_recording(
    tracker: Follower,
    recording: Recording,
    start: Start,
    *,
    realtime: bool = False,
    clock: Clock = time.perf_counter,
) -> Iterator[Step]:
    """Yield a step for every frame, decoding ahead of the tracker. Frames before `start` are lost.

    With `realtime`, a step holds what the node would have published for the frame, had the work
    taken as long as it does on `clock`. Peers run as they come, with no relay.
    """
    frames = _decoded_ahead(recording.frames())
    for frame in islice(frames, start.frame):
        yield Step(frame, _NOT_STARTED)
    first = next(frames)
    track = tracker.start(first, start.target)
    yield Step(first, track)
    if realtime:
        stage = (
            Hold(track)
            if isinstance(tracker, Peer)
            else Relay(first, track, tracker.settings.max_coast)
        )
        yield from Simulation(tracker.update, stage, clock).play(first, frames, 1 / recording.fps)
    else:
        yield from (Step(frame, *timed(clock, tracker.update, frame)) for frame in frames)


def _decoded_ahead(frames: Iterator[Frame]) -> Iterator[Frame]:
    with ThreadPoolExecutor(1, "decoder") as decoder:
        ahead = deque(decoder.submit(next, frames, None) for _ in range(_FRAMES_AHEAD))
        while (frame := ahead.popleft().result()) is not None:
            ahead.append(decoder.submit(next, frames, None))
            yield frame
