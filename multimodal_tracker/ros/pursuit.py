"""One target: its tracker, and the relay that carries it between the network's passes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from multimodal_tracker.core.frame import Frame
from multimodal_tracker.core.track import Track
from multimodal_tracker.ros.result import Finding, Identity
from multimodal_tracker.tracking.relay import Leg, Relay

if TYPE_CHECKING:
    from multimodal_tracker.tracking.tracker import Tracker


class Pursuit:
    """With `every_frame` there is no relay, and `advance` itself runs the network."""

    def __init__(
        self, target: Identity, tracker: Tracker, frame: Frame, track: Track, every_frame: bool
    ) -> None:
        self.target = target
        self._tracker, self._measured = tracker, track
        self._relay = None if every_frame else Relay(frame, track, tracker.settings.max_coast)

    @property
    def finding(self) -> Finding:
        """The best answer so far to the newest frame."""
        track = self._relay.track if self._relay else self._measured
        return Finding(self.target, track, self._measured)

    @property
    def keeps_up(self) -> bool:
        return self._relay is None or self._relay.keeps_up

    def advance(self, frame: Frame) -> None:
        if self._relay:
            self._relay.carry(frame)
        else:
            self._measured = self._tracker.update(frame)

    def next_pass(self) -> Callable[[], None] | None:
        """The job for the network's thread, unless it has had the newest frame."""
        if self._relay and (leg := self._relay.take()):
            return partial(self._pass, self._relay, leg)
        return None

    def _pass(self, relay: Relay, leg: Leg) -> None:
        self._measured = self._tracker.update(leg.frame, leg.expected)
        relay.correct(leg, self._measured)
