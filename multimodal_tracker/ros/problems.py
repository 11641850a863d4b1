"""What reaches the node's log: a fault on every frame is one line, not thirty a second."""

from __future__ import annotations

import logging
import re
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any, NamedTuple

from multimodal_tracker.core.errors import TrackerError

# A fault that has been away this long is logged again when it returns.
_FORGET_SECONDS = 5.0
_REPEAT_SECONDS = 60.0
_MOST_FAULTS = 16
_LONGEST_LINE = 4000
_PARTICULARS = re.compile(r"[-+]?\d[\d.]*|(?<!\w)'[^']*'")


class _Fault(NamedTuple):
    line: str
    seen: float
    logged: float


class Problems:
    """The faults of the last seconds. Lines that differ in numbers or quotes alone are one."""

    def __init__(
        self, log: Callable[[str], object], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._log, self._clock = log, clock
        self._seen: dict[str, _Fault] = {}
        self._lock = Lock()

    def note(self, line: str) -> None:
        line, now = line[:_LONGEST_LINE], self._clock()
        kind = _PARTICULARS.sub("", line)
        with self._lock:
            self._forget()
            known = self._seen.get(kind)
            if known and now - known.logged < _REPEAT_SECONDS:
                self._seen[kind] = _Fault(line, now, known.logged)
            elif known or len(self._seen) < _MOST_FAULTS:
                self._seen[kind] = _Fault(line, now, now)
                self._log(line)

    @contextmanager
    def survived(self) -> Iterator[None]:
        """Note an exception, and go on."""
        try:
            yield
        except TrackerError as error:
            self.note(str(error))
        except Exception:
            self.note(f"going on after a failure: {traceback.format_exc(-5)}")

    @property
    def current(self) -> list[str]:
        with self._lock:
            self._forget()
            return [fault.line for fault in self._seen.values()]

    def _forget(self) -> None:
        oldest = self._clock() - _FORGET_SECONDS
        self._seen = {kind: each for kind, each in self._seen.items() if each.seen > oldest}


def hints(logger: Any) -> Problems:
    """For what is no fault. rclpy allows each calling line one severity, hence the lambda."""
    return Problems(lambda line: logger.info(line))


class RosHandler(logging.Handler):
    """Passes the library's own log messages on to a node's logger."""

    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())
