"""A bag as a recording: a frame for each RGB image, and for the second stream's in gaps of RGB."""

from __future__ import annotations

import logging
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.recordings.bag_file import BagFile
from multimodal_tracker.recordings.bag_index import Entry, index_images
from multimodal_tracker.recordings.bag_pairing import LEAST_GAP, pair_by_stamp
from multimodal_tracker.recordings.bag_topics import find_topics
from multimodal_tracker.recordings.bag_truth import read_truth_topic
from multimodal_tracker.recordings.recording import DEFAULT_FPS, Truth
from multimodal_tracker.recordings.settings import RecordingSettings
from multimodal_tracker.recordings.stored import StoredRecording
from multimodal_tracker.recordings.truth import read_truth_file
from multimodal_tracker.sensors.alignment import Shot
from multimodal_tracker.sensors.assembly import ShotDecoder
from multimodal_tracker.sensors.stamps import NANOSECONDS, nanoseconds_from

logger = logging.getLogger(__name__)

_PROBED_FRAMES = 30
# The images of one frame. The first gives its stamp, and is RGB unless RGB is out.
_Moment = tuple[Entry, ...]


class BagRecording(StoredRecording):
    """A ROS 2 or ROS 1 bag. Opening it takes one pass, which decodes no pixels.

    Attributes:
        bag: The messages.
        topics: Those that the frames come from.
        stamps: (N,), each frame's stamp in nanoseconds.
    """

    def __init__(self, path: Path, settings: RecordingSettings) -> None:
        super().__init__(path, settings)
        self.name = path.resolve().name if path.is_dir() else path.stem
        self.bag = BagFile(path)
        self.topics = find_topics(self.bag, settings)
        self.modality = list(self.topics.images)[-1]
        self._fixed_frame = settings.fixed_frame or self.bag.notes.get("fixed_frame", "")
        self._offset = nanoseconds_from(settings.stamp_offset)
        entries = list(index_images(self.bag, self.topics, self._fixed_frame, self._offset))
        rgbs = [each for each in entries if each.modality is Modality.RGB]
        seconds = [each for each in entries if each.modality is not Modality.RGB]
        self.fps = float(f"{NANOSECONDS / _period(rgbs):.6g}")
        # More than half a period would let frames one period apart pair.
        slop = min(_period(rgbs), _period(seconds or rgbs)) / 2
        self._moments = [tuple(filter(None, pair)) for pair in pair_by_stamp(rgbs, seconds, slop)]
        self.stamps = np.array([moment[0].stamp for moment in self._moments], np.int64)
        self._check_usable(rgbs)
        self._report_skew(rgbs, seconds)
        for stream in filter(None, (rgbs, seconds)):
            self._report_silence(stream, entries[0].time, entries[-1].time)

    def __len__(self) -> int:
        return len(self._moments)

    @cached_property
    def truth(self) -> Truth | None:  # type: ignore[override]
        if self.topics.truth:
            slop = NANOSECONDS / self.fps / 2
            return read_truth_topic(self.bag, self.topics.truth, self.stamps, slop)
        if not (named := self._settings.truth):
            return None
        if not Path(named).exists():
            raise InputError(f"{named} is neither a file nor a topic of boxes in {self._path}")
        return read_truth_file(Path(named), len(self))

    def shots(self, indices: range) -> Iterator[Shot]:
        moments = self._moments[indices.start : indices.stop]
        return map(self._shot, moments, self._messages(moments))

    def _shot(self, moment: _Moment, messages: dict[Modality, Any]) -> Shot:
        first = moment[0]
        decoder = ShotDecoder(self._settings, lambda *_: moment[-1].to_color, self.topics.images)
        decoder.view = first.view
        decoder.camera_info.update(first.camera_info)
        known = Frame(stamp=first.stamp / NANOSECONDS, camera_pose=first.camera_pose)
        shot = decoder.decode(messages, known)
        if self._fixed_frame and first.camera_pose is None:
            return shot._replace(problems=[*shot.problems, self._unlinked(first)])
        return shot

    def _messages(self, moments: Sequence[_Moment]) -> Iterator[dict[Modality, Any]]:
        """Read on from the earliest of these images. Only those that come too soon are held."""
        modalities = {topic: modality for modality, topic in self.topics.images.items()}
        wanted = Counter(entry[:3] for moment in moments for entry in moment)
        start = min((time for _, time, _ in wanted), default=0)
        recorded = self.bag.messages(modalities, start)
        held: dict[Modality, deque[Any]] = {modality: deque() for modality in modalities.values()}
        for moment in moments:
            while not all(held[entry.modality] for entry in moment):
                if (logged := next(recorded, None)) is None:
                    return
                modality = modalities[logged.topic]
                offset = 0 if modality is Modality.RGB else self._offset
                if wanted[key := (modality, logged.time, logged.stamp + offset)]:
                    wanted[key] -= 1
                    held[modality].append(logged.message)
            yield {entry.modality: held[entry.modality].popleft() for entry in moment}

    def _check_usable(self, rgbs: Sequence[Entry]) -> None:
        if self._settings.fixed_frame and all(each.camera_pose is None for each in rgbs):
            raise InputError(f"{self._path}: {self._unlinked(rgbs[0])}")
        for shot in self.shots(range(_PROBED_FRAMES)):
            if Modality.RGB in shot.images:
                return
        raise InputError(f"{self._path}: {next(self.shots(range(1))).problems[0]}")

    def _report_skew(self, rgbs: Sequence[Entry], seconds: Sequence[Entry]) -> None:
        paired = sum(len(moment) == 2 for moment in self._moments)
        if 2 * paired < min(len(rgbs), len(seconds)):
            rgb_topic, second_topic = self.topics.images.values()
            skew = (_lead(seconds) - _lead(rgbs)) / NANOSECONDS
            logger.warning(
                f"{self._path}: {len(rgbs)} images on {rgb_topic} and {len(seconds)} on "
                f"{second_topic} form {paired} pairs, so the other frames have rgb alone. Going by "
                f"when they were recorded, the stamps are {skew:+.3f} s apart: pass --stamp-offset "
                f"{self._settings.stamp_offset - skew:.3f}"
            )

    def _report_silence(self, stream: Sequence[Entry], start: int, end: int) -> None:
        gaps = np.diff([each.time for each in stream], append=end)
        if gaps.max() > LEAST_GAP + _period(stream):
            last = stream[int(gaps.argmax())]
            length, since = gaps.max() / NANOSECONDS, (last.time - start) / NANOSECONDS
            topic = self.topics.images[last.modality]
            logger.warning(f"{self._path}: {topic} is silent for {length:.1f} s from {since:.1f} s")

    def _unlinked(self, entry: Entry) -> str:
        return f"TF does not link {entry.view.frame_id!r} to {self._fixed_frame!r}"


def _period(entries: Sequence[Entry]) -> float:
    gaps = np.diff([each.stamp for each in entries])
    return float(np.median(gaps[gaps > 0])) if any(gaps > 0) else NANOSECONDS / DEFAULT_FPS


def _lead(entries: Sequence[Entry]) -> float:
    """Nanoseconds by which a stream's stamps are ahead of the recorder's clock."""
    return float(np.median([each.stamp - each.time for each in entries]))
