"""A ROS 1 or ROS 2 bag as a stream of messages."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from multiprocessing.util import Finalize
from pathlib import Path
from typing import Any, NamedTuple

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from multimodal_tracker.core.errors import InputError
from multimodal_tracker.recordings.bag_types import FORMAT_KEY, FORMAT_VERSION, ros2_types
from multimodal_tracker.sensors.stamps import to_nanoseconds


class Logged(NamedTuple):
    """A message, and the time in nanoseconds at which it was recorded."""

    topic: str
    time: int
    message: Any

    @property
    def stamp(self) -> int:
        """The header's stamp, or the time of recording where the driver set none."""
        return to_nanoseconds(self.message.header.stamp) or self.time


class BagFile:
    """An open bag. It stays open while referenced, since opening may unpack all of it.

    Attributes:
        types: The message type of each topic that has messages.
        notes: What `write_bag` recorded about the bag; empty for other bags.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_ros1 = path.suffix == ".bag" and path.is_file()
        # ROS 1 bags always define their types. Humble's do not, so ROS 2 is read with ours.
        self._store = get_typestore(Stores.EMPTY) if self.is_ros1 else ros2_types()
        self._open()
        self._connections = [each for each in self._reader.connections if each.msgcount]
        self.types: dict[str, str] = {each.topic: each.msgtype for each in self._connections}
        custom = {} if self.is_ros1 else self._reader.storage.metadata.custom or {}
        self.notes: dict[str, str] = custom if custom.get(FORMAT_KEY) == FORMAT_VERSION else {}

    def topics_of(self, *types: str) -> list[str]:
        return sorted(topic for topic, name in self.types.items() if name in types)

    def first(self, topic: str) -> Logged:
        return next(self.messages([topic]))

    def raw_messages(self, topics: Collection[str], start: int | None = None) -> Iterator[Logged]:
        """The topics' messages as bytes, in the order of recording, from the time `start` on."""
        connections = [each for each in self._connections if each.topic in topics]
        if self._process != os.getpid():  # after a fork, the position in the file would be shared
            self._open()
        if connections:  # to rosbags, none means all
            with self._reading():
                for connection, time, data in self._reader.messages(connections, start):
                    yield Logged(connection.topic, time, data)

    def messages(self, topics: Collection[str], start: int | None = None) -> Iterator[Logged]:
        """The same, deserialised."""
        store = self._store
        deserialize = store.deserialize_ros1 if self.is_ros1 else store.deserialize_cdr
        with self._reading():
            for each in self._connections:
                if self.is_ros1 and each.topic in topics and each.msgtype not in store.types:
                    store.register(get_types_from_msg(each.msgdef.data, each.msgtype))
            for topic, time, data in self.raw_messages(topics, start):
                yield Logged(topic, time, deserialize(data, self.types[topic]))

    def _open(self) -> None:
        reader_type: Any = rosbag1.Reader if self.is_ros1 else rosbag2.Reader
        with self._reading():
            self._reader = reader_type(self.path)
            self._reader.open()
        self._process = os.getpid()
        # Unlike weakref's finalizers, this runs when a worker exits, and only in its own process.
        Finalize(self, self._reader.close, exitpriority=0)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (InputError, PermissionError):
            raise
        except Exception as error:  # damage surfaces as the errors of SQLite, zstd, struct and more
            raise InputError(f"cannot read the bag {self.path}: {error}") from error
