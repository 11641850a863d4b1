"""Running nodes in a process that Ctrl-C ends at once, whatever they are doing."""

from __future__ import annotations

import gc
import math
import os
import signal
import time
from collections.abc import Callable, Sized
from contextlib import closing
from threading import Thread
from typing import NoReturn

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from multimodal_tracker.core.errors import TrackerError
from multimodal_tracker.ros.problems import Problems

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 2.0


class Spinner:
    """Owns nodes, and runs their callbacks while its caller waits for something."""

    def __init__(self, signals: Sized = ()) -> None:
        self._signals = signals
        self._executor = SingleThreadedExecutor()

    def add(self, node: Node) -> None:
        self._executor.add_node(node)

    def until(self, condition: Callable[[], object], seconds: float = math.inf) -> bool:
        """Whether the condition came true in time. Raises KeyboardInterrupt after a signal."""
        deadline = time.monotonic() + seconds
        while not self._signals:
            if condition():
                return True
            left = deadline - time.monotonic()
            self._executor.spin_once(min(max(left, 0.0), _POLL_SECONDS))
            if left <= 0:
                return bool(condition())
        raise KeyboardInterrupt

    def spin(self, node: Node) -> None:
        """Run a node until a signal comes, whatever its callbacks raise."""
        self.add(node)
        problems = Problems(node.get_logger().warning)
        while True:
            with problems.survived():
                self.until(lambda: False)

    def close(self) -> None:
        for node in self._executor.get_nodes():
            node.destroy_node()
        self._executor.shutdown()
        del self._executor  # It holds on to the nodes.


def run(name: str, job: Callable[[Spinner], object]) -> NoReturn:
    """Do a job until it ends or a signal comes, then end the process."""
    signals: list[int] = []
    statuses: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    # Python handles signals on the main thread, between bytecodes. Loading a model there would
    # delay Ctrl-C, or turn it into an error from deep inside torch.
    thread = Thread(target=lambda: statuses.append(_do(name, job, signals)), daemon=True)
    thread.start()
    while thread.is_alive() and not signals:
        thread.join(_POLL_SECONDS)
    thread.join(_GRACE_SECONDS)
    if signals:
        # Unloading torch can outlast launch's patience, and aborts if a call is still running.
        os._exit(0)
    raise SystemExit(statuses[0] if statuses else 1)


def _do(name: str, job: Callable[[Spinner], object], signals: Sized) -> int:
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        with closing(Spinner(signals)) as spinner:
            job(spinner)
    except KeyboardInterrupt:
        pass
    except (TrackerError, OSError) as error:
        rclpy.logging.get_logger(name).error(str(error))
        return 1
    finally:
        gc.collect()  # Fast DDS leaves its shared memory behind unless every node is gone.
        rclpy.shutdown()
    return 0
