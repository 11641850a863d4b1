"""One pass over a bag that notes, for each image, all that a frame needs besides its pixels."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.recordings.bag_file import BagFile, Logged
from multimodal_tracker.recordings.bag_topics import Topics
from multimodal_tracker.recordings.bag_transforms import TransformTree
from multimodal_tracker.recordings.bag_types import TRANSFORMS
from multimodal_tracker.sensors.assembly import RgbView
from multimodal_tracker.sensors.camera_info import same_camera
from multimodal_tracker.sensors.decoding import stated_size
from multimodal_tracker.sensors.stamps import NANOSECONDS

_TF_DELAY = NANOSECONDS // 5  # how long after an image its transforms may be recorded


class Entry(NamedTuple):
    """An image's place in the bag, and what was known of the cameras then.

    Attributes:
        time: Of recording, in nanoseconds.
        stamp: In nanoseconds, on RGB's clock.
        view: That of the newest RGB image.
        camera_pose: (4, 4), from the RGB camera to the fixed frame.
        to_color: (4, 4), from a depth image's frame to the RGB camera.
    """

    modality: Modality
    time: int
    stamp: int
    frame_id: str
    view: RgbView
    camera_info: Mapping[Modality, Any]
    camera_pose: Array | None = None
    to_color: Array | None = None


def index_images(bag: BagFile, topics: Topics, fixed_frame: str, offset: int) -> Iterator[Entry]:
    """Both streams' images in the order of recording. `offset` moves the second's stamps."""
    needs_tf = fixed_frame or Modality.DEPTH in topics.images
    tf_topics = bag.topics_of(TRANSFORMS, "tf/msg/tfMessage") if needs_tf else []
    moving = [topic for topic in tf_topics if not topic.endswith("tf_static")]
    # Latched messages may have been recorded after the first images, so they are read first.
    tree = TransformTree()
    for _, time, message in bag.messages(set(tf_topics) - set(moving)):
        tree.add(message, time, static=True)
    infos = {modality: bag.first(topic).message for modality, topic in topics.camera_info.items()}
    view = _view_after(RgbView(), bag.first(topics.images[Modality.RGB]))
    modalities = {topic: modality for modality, topic in topics.images.items()}
    waiting: deque[Entry] = deque()

    for logged in bag.messages({*modalities, *topics.camera_info.values(), *moving}):
        while waiting and logged.time - waiting[0].time > _TF_DELAY:
            yield _with_transforms(waiting.popleft(), tree, fixed_frame)
        if logged.topic in moving:
            tree.add(logged.message, logged.time, static=False)
        for modality, topic in topics.camera_info.items():
            if logged.topic == topic and not same_camera(logged.message, infos[modality]):
                infos = {**infos, modality: logged.message}
        if stream := modalities.get(logged.topic):
            is_rgb = stream is Modality.RGB
            view = _view_after(view, logged) if is_rgb else view
            stamp = logged.stamp + (0 if is_rgb else offset)
            frame_id = sys.intern(logged.message.header.frame_id)
            waiting.append(Entry(stream, logged.time, stamp, frame_id, view, infos))
    yield from (_with_transforms(entry, tree, fixed_frame) for entry in waiting)


def _view_after(view: RgbView, rgb: Logged) -> RgbView:
    """The same object while nothing changes, so that entries share it."""
    size = stated_size(rgb.message)
    new = RgbView(size or view.size, rgb.message.header.frame_id)
    return view if new == view else new


def _with_transforms(entry: Entry, tree: TransformTree, fixed_frame: str) -> Entry:
    camera = entry.view.frame_id
    if fixed_frame:
        entry = entry._replace(camera_pose=tree.lookup(fixed_frame, camera, entry.stamp))
    if entry.modality is Modality.DEPTH and entry.frame_id != camera:
        entry = entry._replace(to_color=tree.lookup(camera, entry.frame_id, entry.stamp))
    return entry
