"""The `replay` executable: play a bag through a running tracker, and score what it published."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Header

from multimodal_tracker.core.box import Box
from multimodal_tracker.core.errors import InputError, TrackerError
from multimodal_tracker.core.settings import setting
from multimodal_tracker.core.track import Status, Track
from multimodal_tracker.evaluation.report.columns import one_line
from multimodal_tracker.evaluation.report.writing import REPORT_FILES, report_run
from multimodal_tracker.evaluation.results import RUN_FILE, Results, check_unused, write_results
from multimodal_tracker.evaluation.run import Start, find_start
from multimodal_tracker.recordings.bag import BagRecording
from multimodal_tracker.recordings.opening import open_recording
from multimodal_tracker.recordings.settings import RecordingSettings
from multimodal_tracker.ros.geometry import time_message
from multimodal_tracker.ros.messages import detection_of
from multimodal_tracker.ros.pairing import MAX_HELD
from multimodal_tracker.ros.parameters import declare_settings, read_settings
from multimodal_tracker.ros.player import Player
from multimodal_tracker.ros.remote import PATIENCE_SECONDS, RemoteTracker
from multimodal_tracker.ros.running import Spinner, run
from multimodal_tracker.ros.settings import NodeSettings, parse_box
from multimodal_tracker.sensors.settings import SensorSettings
from multimodal_tracker.sensors.stamps import NANOSECONDS, nanoseconds_from

# More frames than may wait for a partner, and fewer than the node's queues hold.
_FRAMES_IN_FLIGHT = MAX_HELD + 4
_DROPPED_AFTER_SECONDS = 3
_SHARED = ("stamp_offset", "fixed_frame", *(each.name for each in SensorSettings.describe()))


@dataclass(frozen=True)
class ReplaySettings(RecordingSettings):
    """What to play, and where the results go. What the tracker has too is read from it."""

    bag: str = setting("", "The bag to play.")
    out: str = setting("", "A folder for the results. Empty: the bag's name and _replay.")


def replay(spinner: Spinner, node: Node) -> None:
    """The tracker must be in the node's namespace, on simulated time, and not yet configured."""
    spinner.add(node)
    declare_settings(node, ReplaySettings)
    tracker = RemoteTracker(node, spinner)
    settings, live = read_settings(node, ReplaySettings), tracker.settings()
    settings = replace(settings, **{name: getattr(live, name) for name in _SHARED})
    recording = _open(settings)
    if recording.truth is None and not live.target_box:
        raise InputError(f"{settings.bag} has no truth to start from: give target_box:=X,Y,W,H")
    start = find_start(recording, parse_box(live.target_box))
    out = Path(settings.out or f"{recording.name}_replay").expanduser()
    if out.is_dir() and any((out / name).exists() for name in (RUN_FILE, *REPORT_FILES)):
        raise InputError(f"{out} holds results already: choose another with out:=")
    check_unused(out)

    player = Player(node, spinner, recording)
    tracker.start(**_overrides(recording, live))
    tracker.wait(player.is_heard, "subscribe")
    node.get_logger().info(f"playing {len(recording)} frames of {recording.name}")
    _play(player, tracker, recording, start, live)

    provenance = tracker.provenance | {"every_frame": live.every_frame}
    results = Results.from_tracks(_tracks(tracker, recording, start))
    write_results(out, results, {"replay": asdict(settings), "tracker": provenance})
    row = report_run(out, recording, provenance)
    node.get_logger().info(f"{one_line(row)}; the report is {out / 'report.html'}")


def _open(settings: ReplaySettings) -> BagRecording:
    recording = open_recording(Path(settings.bag).expanduser(), settings)
    if not isinstance(recording, BagRecording):
        raise InputError(f"{settings.bag} is not a bag: mmt bag makes one of it")
    if (np.diff(recording.stamps) < 0).any():
        raise InputError(f"the stamps in {settings.bag} go back in time: use mmt track for it")
    return recording


def _overrides(recording: BagRecording, live: NodeSettings) -> dict[str, object]:
    return {
        "modality": str(recording.modality),
        "fixed_frame": live.fixed_frame or recording.bag.notes.get("fixed_frame", ""),
        "target_box": "",  # It is sent with its frame's stamp instead.
        "target_class": "",
        # `mmt track` takes gaps in RGB to begin at the default.
        "stream_timeout": (NodeSettings() if live.every_frame else live).stream_timeout,
    }


def _play(
    player: Player,
    tracker: RemoteTracker,
    recording: BagRecording,
    start: Start,
    live: NodeSettings,
) -> None:
    stamps, every_frame = recording.stamps.tolist(), live.every_frame
    indices = {stamp: index for index, stamp in enumerate(stamps)}
    for stamp in player.play(nanoseconds_from(live.stamp_offset)):
        index = indices.pop(stamp, -1)  # -1 for the image that is another's partner
        if every_frame and index >= _FRAMES_IN_FLIGHT:
            oldest = stamps[index - _FRAMES_IN_FLIGHT]
            tracker.wait(lambda oldest=oldest: tracker.newest >= oldest, "answer")
        if index >= 0 and stamp == stamps[start.frame]:
            tracker.target.publish(
                detection_of(Header(stamp=time_message(stamp)), Box(*start.target))
            )
    _await_last(player, tracker, stamps[-1], every_frame)
    if every_frame and (missing := set(stamps[start.frame :]) - tracker.answers.keys()):
        raise TrackerError(f"the tracker gave no answer to {len(missing)} frames")


def _await_last(player: Player, tracker: RemoteTracker, last: int, every_frame: bool) -> None:
    silence = 0
    while last not in tracker.answers:
        silence = 0 if tracker.answers_within(1.0) else silence + 1
        if silence > _DROPPED_AFTER_SECONDS and tracker.answers and not every_frame:
            return
        if silence > PATIENCE_SECONDS:
            raise TrackerError("the tracker did not follow the target to the last frame")
        if silence:  # The last frames may be waiting, on simulated time, for partners.
            player.advance_to(player.now + NANOSECONDS)


def _tracks(
    tracker: RemoteTracker, recording: BagRecording, start: Start
) -> Iterator[tuple[float, Track, float | None]]:
    """A frame that got no answer is scored by the one before it."""
    track = Track(Status.LOST, 0.0)
    for index, stamp in enumerate(recording.stamps.tolist()):
        own = tracker.answers.get(stamp)
        track = own.track if own else track
        yield stamp / NANOSECONDS, track, own.seconds if own and index > start.frame else None


def main() -> None:
    run("replay", lambda spinner: replay(spinner, Node("replay")))


if __name__ == "__main__":
    main()
