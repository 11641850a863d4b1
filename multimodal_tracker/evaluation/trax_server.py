"""Serving a tracker over TraX, the protocol by which the VOT toolkit drives one."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import trax

from multimodal_tracker.core.box import Box
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError, TrackerError
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.evaluation.run import Follower
from multimodal_tracker.sensors.decoding import read_image

_CHANNELS = {Modality.RGB: "color", Modality.THERMAL: "ir", Modality.DEPTH: "depth"}


def serve(tracker: Follower, modality: Modality) -> None:
    """Answer with a box and a confidence for every frame, until the toolkit quits."""
    if modality not in _CHANNELS:
        raise InputError(f"TraX has no channel for {modality} images")
    channels = {stream: _CHANNELS[stream] for stream in (Modality.RGB, modality)}
    try:
        server = trax.Server(
            [trax.Region.RECTANGLE], [trax.Image.PATH], [*channels.values()], "multimodal_tracker"
        )
        while (request := server.wait()).type != trax.TraxStatus.QUIT:
            frame = _read_frame(request.image, channels)
            if request.type == trax.TraxStatus.INITIALIZE:
                box = Box(*request.objects[0][0].bounds())
                track = tracker.start(frame, box)
            else:
                track = tracker.update(frame)
            box = track.box or box
            server.status([(trax.Rectangle.create(*box), {"confidence": track.score})])
    except trax.TraxException as error:
        raise TrackerError(
            f"TraX failed; this command is for the VOT toolkit to run: {error}"
        ) from None


def _read_frame(images: Any, channels: dict[Modality, str]) -> Frame:
    streams: dict[str, Any] = {
        stream.value: read_image(Path(images[channel].path()), stream)
        for stream, channel in channels.items()
    }
    return Frame(**streams)
