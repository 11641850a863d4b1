"""Rates, skew, drops and latency; and, when no boxes come, why not and what to do."""

from __future__ import annotations

import time
from collections import deque
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus

from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.track import Status
from multimodal_tracker.ros.inputs import CameraInputs, TargetInputs
from multimodal_tracker.ros.messages import diagnostic_status
from multimodal_tracker.ros.problems import Problems, hints
from multimodal_tracker.ros.result import Finding, Result
from multimodal_tracker.ros.settings import NodeSettings
from multimodal_tracker.ros.worker import Worker
from multimodal_tracker.sensors.stamps import NANOSECONDS

_DISCOVERY_SECONDS = 2.0
_UNPAIRED_FRAMES = 10
_MISSED_FRAMES = 10
_TIMED_FRAMES = 100


class Health:
    """Reports on the cameras and the tracking. The worker `note`s; the executor `report`s."""

    def __init__(
        self,
        cameras: CameraInputs,
        targets: TargetInputs,
        worker: Worker,
        settings: NodeSettings,
        problems: Problems,
        logger: Any,
    ) -> None:
        self._cameras, self._targets, self._worker = cameras, targets, worker
        self._settings, self._problems = settings, problems
        self._warnings, self._hints = Problems(logger.warning), hints(logger)
        self._log = logger.info
        self._began = self._reported = time.monotonic()
        self._counts: dict[str, int] = {}
        self._answered = 0
        self._latencies: deque[float] = deque(maxlen=_TIMED_FRAMES)
        self._last: Result | None = None
        self._age = 0.0

    def note(self, result: Result) -> None:
        if self._last is None or result.view.received > self._last.view.received:
            self._answered += 1
            self._latencies.append(result.latency)
            self._age = self._cameras.now() - result.view.stamp / NANOSECONDS
        seen = {each.target for each in result.findings if each.track.status is Status.TRACKING}
        for target, track, _ in self._lost():
            if target in seen:
                self._log(f"target {target.id} is found again after {track.unseen_for:.1f} s")
        self._last = result

    def report(self) -> list[DiagnosticStatus]:
        """Entries for /diagnostics. What they say is wrong is also one line of the log."""
        entries = [self._stream(modality) for modality in self._cameras.streams]
        if len(self._cameras.streams) == 2:
            entries.append(self._pairing())
        is_answering = self._answered > self._counts.get("answered", 0)
        hint = self._hint()
        faults = [each.message for each in entries if each.level != DiagnosticStatus.OK]
        if time.monotonic() - self._began > _DISCOVERY_SECONDS:
            if faults:
                self._warnings.note("; ".join(faults + [hint] * (is_answering and bool(hint))))
            elif hint and is_answering:
                self._hints.note(hint)
        problems = self._problems.current
        state = hint or ("tracking" if is_answering else "waiting for images")
        level = DiagnosticStatus.WARN if problems else DiagnosticStatus.OK
        message = "; ".join([state, *problems])
        entries.append(diagnostic_status("tracking", level, message, self._figures()))
        self._reported = time.monotonic()
        return entries

    def _hint(self) -> str:
        """Why good images give no box."""
        roster = self._worker.follower.roster
        if not roster.pursuits:
            if roster.requests or roster.starting:
                return "starting: the target waits for its image, or for the network"
            return f"idle: {self._targets.advice}"
        lost = [
            f"target {target.id} is lost, unseen for {track.unseen_for:.0f} s"
            for target, track, _ in self._lost()
        ]
        return f"{', '.join(lost)}: bring it back into view, or mark it again" if lost else ""

    def _lost(self) -> list[Finding]:
        findings = self._last.findings if self._last else []
        return [each for each in findings if each.track.status is Status.LOST]

    def _figures(self) -> dict[str, object]:
        follower = self._worker.follower
        median, tail = 1000 * np.percentile(self._latencies.copy() or [0.0], [50, 95])
        return {
            "targets": len(follower.roster.pursuits),
            "rate_hz": self._rate("answered", self._answered),
            "network_hz": self._rate("passes", follower.passes),
            "latency_p50_ms": f"{median:.1f}",
            "latency_p95_ms": f"{tail:.1f}",
            "age_ms": f"{1000 * self._age:.1f}",
            "answered": self._answered,
            "unusable": follower.unusable,
            "unanswered": max(self._worker.submitted - self._answered, 0),
        }

    def _stream(self, modality: Modality) -> DiagnosticStatus:
        stream = self._cameras.streams[modality]
        values = {
            "topic": self._cameras.images[modality].topic,
            "rate_hz": self._rate(modality, stream.received),
            "received": stream.received,
            "missed": stream.missed,
        }
        return _entry(str(modality), self._stream_fault(modality), values)

    def _stream_fault(self, modality: Modality) -> str:
        stream, subscription = self._cameras.streams[modality], self._cameras.images[modality]
        topic = subscription.topic
        patience = max(self._settings.stream_timeout, 3 * (stream.period or 0) / NANOSECONDS)
        if fault := subscription.explain(f"{modality}_topic"):
            return fault
        if not stream.received:
            return f"{topic} has a publisher, but no image has come: try ros2 topic hz on it"
        if stream.arrived is not None and self._cameras.now() - stream.arrived > patience:
            return f"images have stopped on {topic}: check the camera and its driver"
        if stream.is_unstamped:
            return f"the stamps on {topic} are zero: going by the images' arrival instead"
        if stream.recently_missed > _MISSED_FRAMES:
            return (
                f"{stream.missed} images on {topic} never came: publish them reliably, or give "
                "the camera the profile config/fastdds.xml"
            )
        if modality is Modality.DEPTH and Modality.RGB not in self._cameras.camera_info:
            info = self._cameras.infos[Modality.RGB]
            cause = info.explain("rgb_info_topic") or f"none has come on {info.topic}"
            return f"no camera info, so no 3D output: {cause}"
        if modality is Modality.DEPTH and not self._cameras.camera_info[Modality.RGB].k.any():
            return "no 3D output: the RGB camera is not calibrated; its camera info is all zeros"
        return ""

    def _pairing(self) -> DiagnosticStatus:
        pairer = self._cameras.pairer
        rgb, second = pairer.rgb, pairer.second
        skew, problem = pairer.skew, ""
        if min(rgb.since_pair, second.since_pair) >= _UNPAIRED_FRAMES:
            skew = second.lead - rgb.lead
            counts = " and ".join(
                f"{self._cameras.streams[modality].since_pair} on {subscription.topic}"
                for modality, subscription in self._cameras.images.items()
            )
            problem = (
                f"no pair among the last images ({counts}): the second stream's stamps are about "
                f"{skew:+.3f} s from RGB's. Tracking on RGB; try "
                f"stamp_offset:={self._settings.stamp_offset - skew:.3f}, or a larger slop"
            )
        values = {
            "pairs": pairer.paired,
            "skew_ms": f"{1000 * skew:.1f}",
            "slop_ms": f"{1000 * pairer.slop / NANOSECONDS:.1f}",
        }
        return _entry("pairing", problem, values)

    def _rate(self, name: str, count: int) -> str:
        new, self._counts[name] = count - self._counts.get(name, 0), count
        return f"{new / (time.monotonic() - self._reported):.1f}"


def _entry(name: str, problem: str, values: dict[str, object]) -> DiagnosticStatus:
    level = DiagnosticStatus.WARN if problem else DiagnosticStatus.OK
    return diagnostic_status(name, level, problem or "ok", values)
