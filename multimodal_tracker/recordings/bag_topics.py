"""Finding a bag's streams from its topics' types, encodings and names."""

from __future__ import annotations

import re
from typing import NamedTuple

from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.recordings.bag_file import BagFile
from multimodal_tracker.recordings.bag_types import (
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    DETECTION,
    DETECTIONS,
    IMAGE,
)
from multimodal_tracker.recordings.layouts import choose_modality
from multimodal_tracker.recordings.settings import RecordingSettings
from multimodal_tracker.sensors.decoding import unpack_image

_WORDS = {
    **dict.fromkeys(("rgb", "color", "colour", "visible"), Modality.RGB),
    **dict.fromkeys(("thermal", "ir", "infrared", "lwir", "boson", "lepton"), Modality.THERMAL),
    **dict.fromkeys(("event", "events", "dvs"), Modality.EVENT),
    "depth": Modality.DEPTH,
}
_DEPTH_ENCODINGS = ("16UC1", "32FC1", "64FC1")
_TRANSPORT = re.compile("/compressed(Depth)?$")


class Topics(NamedTuple):
    """The topics to read. `images` has RGB first; `truth` may be empty."""

    images: dict[Modality, str]
    camera_info: dict[Modality, str]
    truth: str


class _Stream(NamedTuple):
    topic: str
    modality: Modality
    encoding: str
    frame_id: str


def find_topics(bag: BagFile, settings: RecordingSettings) -> Topics:
    """The topics that the settings name, and for the rest the only ones that fit."""
    streams = [_inspect(bag, topic) for topic in bag.topics_of(IMAGE, COMPRESSED_IMAGE)]
    if settings.rgb_topic:
        rgb = _named(bag, streams, settings.rgb_topic)
    else:
        pictures = [each for each in streams if each.modality is Modality.RGB]
        coloured = [each for each in pictures if not re.match("mono|8UC1", each.encoding)]
        if not pictures:
            raise InputError(f"{bag.path} has no RGB topic; its images: {_listed(streams)}")
        rgb = _only(bag, coloured or pictures, "--rgb-topic")
    chosen = {Modality.RGB: rgb}
    if settings.wanted is not Modality.RGB:
        chosen |= _second(bag, [each for each in streams if each != rgb], rgb, settings)
    infos: dict[Modality, str] = {
        modality: topic
        for modality, stream in chosen.items()
        if modality in (Modality.RGB, Modality.DEPTH) and (topic := _camera_info(bag, stream))
    }
    images = {modality: stream.topic for modality, stream in chosen.items()}
    return Topics(images, infos, _truth(bag, settings.truth))


def _inspect(bag: BagFile, topic: str) -> _Stream:
    message = bag.first(topic).message
    try:
        encoding = unpack_image(message)[1]
    except InputError:  # it matters only if this topic is chosen, and is named then
        encoding = getattr(message, "encoding", None) or message.format.partition(";")[0]
    hints = [_WORDS[word] for word in re.findall("[a-z]+", topic.lower()) if word in _WORDS]
    if encoding not in (*_DEPTH_ENCODINGS, "mono16"):
        modality = hints[-1] if hints else Modality.RGB
    elif Modality.THERMAL in hints:
        modality = Modality.THERMAL
    else:
        is_depth = Modality.DEPTH in hints or encoding in _DEPTH_ENCODINGS
        modality = Modality.DEPTH if is_depth else Modality.THERMAL
    return _Stream(topic, modality, encoding, message.header.frame_id)


def _second(
    bag: BagFile, streams: list[_Stream], rgb: _Stream, settings: RecordingSettings
) -> dict[Modality, _Stream]:
    if settings.second_topic:
        stream = _named(bag, streams, settings.second_topic)
        modality = settings.wanted or stream.modality
        if modality is Modality.RGB:
            raise InputError(f"{stream.topic} looks like RGB: say what it is with --modality")
        return {modality: stream}
    available = [each for each in Modality if any(stream.modality is each for stream in streams)]
    noted = next((each for each in available if each == bag.notes.get("modality")), None)
    modality = choose_modality(bag.path, available, settings.wanted or noted)
    if modality is Modality.RGB:
        return {}
    candidates = [each for each in streams if each.modality is modality]
    aligned = [each for each in candidates if each.frame_id == rgb.frame_id]
    return {modality: _only(bag, aligned or candidates, "--second-topic")}


def _named(bag: BagFile, streams: list[_Stream], name: str) -> _Stream:
    """The topic of that name, or else its compressed transport."""
    for stream in streams:
        if name.strip("/") in (stream.topic.strip("/"), _base(stream).strip("/")):
            return stream
    raise InputError(f"{bag.path} has no images on {name}; its images: {_listed(streams)}")


def _only(bag: BagFile, candidates: list[_Stream], flag: str) -> _Stream:
    """The one camera among the candidates. They are sorted, so its raw transport comes first."""
    if len({_base(each) for each in candidates}) > 1:
        raise InputError(f"{bag.path} has several topics for {flag}: {_listed(candidates)}")
    return candidates[0]


def _camera_info(bag: BagFile, stream: _Stream) -> str:
    """The image's sibling, as image_transport names it, or else the only one in its frame."""
    topics = bag.topics_of(CAMERA_INFO)
    sibling = re.sub("[^/]+$", "camera_info", _base(stream))
    if sibling in topics:
        return sibling
    frame_ids = {topic: bag.first(topic).message.header.frame_id for topic in topics}
    matches = [topic for topic in topics if frame_ids[topic] == stream.frame_id]
    return matches[0] if len(matches) == 1 else ""


def _truth(bag: BagFile, name: str) -> str:
    topics = bag.topics_of(DETECTION, DETECTIONS)
    if name:
        return next((topic for topic in topics if topic.strip("/") == name.strip("/")), "")
    # Any other boxes are some detector's opinion.
    topics = [topic for topic in topics if "truth" in topic]
    if len(topics) > 1:
        raise InputError(f"{bag.path} has several topics for --truth: {', '.join(topics)}")
    return topics[0] if topics else ""


def _base(stream: _Stream) -> str:
    return _TRANSPORT.sub("", stream.topic)


def _listed(streams: list[_Stream]) -> str:
    return ", ".join(f"{each.topic} ({each.encoding})" for each in streams) or "none"
