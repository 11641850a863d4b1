"""The two threads behind the executor: a light one that answers frames, and the network's."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event, Thread
from typing import Any

from multimodal_tracker.ros.follower import Follower
from multimodal_tracker.ros.pair import Pair
from multimodal_tracker.ros.problems import Problems
from multimodal_tracker.ros.settings import QUEUE_LENGTH
from multimodal_tracker.ros.targets import Request


class Worker:
    """Passes frames and commands to a `Follower`, and steps it while it has work."""

    def __init__(self, make_follower: Callable[..., Follower], problems: Problems) -> None:
        self.submitted = 0
        self.follower = make_follower(self._delegate)
        self._problems = problems
        self._pairs: deque[Pair] = deque(maxlen=QUEUE_LENGTH)
        self._commands: deque[Callable[[], None]] = deque(maxlen=QUEUE_LENGTH)
        self._detected: deque[Request] = deque(maxlen=1)
        self._wake = Event()
        self._closing = False
        self._network = ThreadPoolExecutor(1, "tracker network")
        self._thread = Thread(target=self._run, name="tracker worker", daemon=True)
        self._thread.start()

    def submit(self, pair: Pair) -> None:
        self.submitted += 1
        self._pairs.append(pair)
        self._wake.set()

    def request(self, request: Request) -> None:
        if request.automatic:  # kept apart, so that a fast detector cannot crowd out a command
            self._detected.append(request)
        else:
            self._commands.append(lambda: self.follower.request(request))
        self._wake.set()

    def stop_following(self) -> None:
        self._commands.append(self.follower.roster.stop_all)
        self._wake.set()

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join()
        self._network.shutdown()

    def _delegate(self, job: Callable[[], Any]) -> Future[Any]:
        future = self._network.submit(job)
        future.add_done_callback(lambda _: self._wake.set())
        return future

    def _run(self) -> None:
        while not self._closing:
            self._wake.clear()
            # Frames first: a command that came before them is then sure to be seen with them.
            while self._pairs:
                self.follower.add(self._pairs.popleft())
            while self._commands:
                self._commands.popleft()()
            if self._detected:
                self.follower.request(self._detected.popleft())
            with self._problems.survived():  # such as a full GPU; the next frame may fare better
                if not (self.follower.step() or self._closing):
                    self._wake.wait()
