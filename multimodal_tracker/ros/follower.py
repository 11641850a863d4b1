"""The two rates: every frame is answered here, while the network works on the newest elsewhere."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any

from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.track import Track
from multimodal_tracker.ros.pair import Pair, View
from multimodal_tracker.ros.problems import Problems
from multimodal_tracker.ros.pursuit import Pursuit
from multimodal_tracker.ros.result import Result
from multimodal_tracker.ros.roster import Roster
from multimodal_tracker.ros.targets import Request
from multimodal_tracker.ros.timeline import Timeline
from multimodal_tracker.sensors.stamps import NANOSECONDS

if TYPE_CHECKING:
    from multimodal_tracker.tracking.tracker import Tracker

REFUSED = "target refused"
# From a box on an old image, the network strides towards the present, and the relay does the rest.
_LEAST_STRIDE = 0.5 * NANOSECONDS
_MOST_STRIDES = 6
_MOST_CARRIED = 12


class Follower:
    """One thread makes every call. `delegate` runs a job on the network's thread, one at a time.

    Attributes:
        passes: How many times the network has answered for a target.
        unusable: How many frames had no image that could be used.
    """

    def __init__(
        self,
        tracker: Tracker,
        timeline: Timeline,
        view_of: Callable[[Pair], View],
        publish: Callable[[Result], None],
        log: Callable[[str], object],
        problems: Problems,
        delegate: Callable[[Callable[[], Any]], Future[Any]],
    ) -> None:
        self.passes = self.unusable = 0
        self.roster = Roster()
        self._tracker, self._timeline, self._view_of = tracker, timeline, view_of
        self._delegate, self._publish, self._log, self._problems = delegate, publish, log, problems
        self._job: tuple[Future[Any], Callable[[Any], None]] | None = None
        self._turns: dict[Pursuit | None, float] = {}
        self._newest: View | None = None
        self._began = 0.0
        self._is_answered = True

    def add(self, pair: Pair) -> None:
        if not self._timeline.add(pair):
            self._problems.note("every_frame's queue is full, so frames are dropped: play slower")

    def request(self, request: Request) -> None:
        try:
            if request.locate is None:
                self.roster.stop(request.id)
            else:
                self.roster.ask(request)
        except InputError as error:
            self._refuse(error)

    def step(self) -> bool:
        """Do the next thing that needs no waiting. False if there is none."""
        if self._job and self._job[0].done():
            (future, finish), self._job = self._job, None
            try:
                finish(future.result())
            except InputError as error:
                self._refuse(error)
            except Exception:
                if self.roster.starting:
                    self._refuse("the network failed on it")
                raise
            finally:
                self.roster.starting = None
        self._employ_network()
        pursuits = self.roster.pursuits.values()
        if self.roster.starting and (self._timeline.every_frame or not pursuits):
            return False  # The frames lose nothing by waiting, and gain a box.
        is_worth_waiting = self._job and not self.roster.starting
        is_worth_waiting = is_worth_waiting and all(each.keeps_up for each in pursuits)
        if not self._is_answered and (self._timeline.waiting or not is_worth_waiting):
            self._answer()
        elif self._timeline.waiting:
            self._advance(self._timeline.take())
        else:
            return False
        return True

    def _advance(self, pair: Pair) -> None:
        began = time.perf_counter()
        view = self._view_of(pair)
        if view.frame.images:
            self._timeline.keep(view)
        else:
            self.unusable += 1
            if not self._timeline.every_frame:  # which, like `mmt track`, has a row for each frame
                return
        for pursuit in self.roster.pursuits.values():
            pursuit.advance(view.frame)
            self.passes += self._timeline.every_frame
        self._newest, self._began, self._is_answered = view, began, False

    def _answer(self) -> None:
        assert self._newest is not None
        self._is_answered = True
        findings = [each.finding for each in self.roster.pursuits.values()]
        seconds = time.perf_counter() - self._began
        self._publish(Result(self._newest, findings, seconds, bool(self._timeline.waiting)))

    def _employ_network(self) -> None:
        """Give it to whichever has waited longest: a target or, as None, the requests."""
        claims = [None, *self.roster.pursuits.values()]
        self._turns = {each: self._turns.get(each, 0.0) for each in claims}
        for claim in sorted(claims, key=self._turns.__getitem__):
            if self._job:
                return
            if claim is None:
                self._begin_start()
            elif job := claim.next_pass():
                self._job = self._delegate(job), self._count_pass
            if self._job:
                self._turns[claim] = time.monotonic()

    def _count_pass(self, _: None) -> None:
        self.passes += 1

    def _begin_start(self) -> None:
        for key, request in list(self.roster.requests.items()):
            try:
                view = self._timeline.find(request.stamp)
            except InputError as error:
                del self.roster.requests[key]
                self._refuse(error)
                continue
            if view is not None:
                self.roster.starting = self.roster.requests.pop(key)
                later = [] if self._timeline.every_frame else self._timeline.after(view)
                tracker, views = self._tracker.spawn(), _strides(view, later)
                future = self._delegate(partial(_start, tracker, request, views))
                self._job = future, partial(self._adopt, request, tracker, views[-1])
                return

    def _adopt(self, request: Request, tracker: Tracker, view: View, track: Track) -> None:
        if self.roster.starting is not request:
            return
        every_frame, target = self._timeline.every_frame, self.roster.identify(request)
        pursuit = Pursuit(target, tracker, view.frame, track, every_frame)
        self.roster.adopt(request, pursuit)
        self._log(f"following target {target.id} from the box {track.box}")
        later = self._timeline.after(view)
        stride = 1 if every_frame else 1 + len(later) // _MOST_CARRIED
        for each in later[::-stride][::-1]:
            if every_frame and len(self.roster.pursuits) == 1:  # A replay scores these too.
                self._publish(Result(view, [pursuit.finding], 0.0, True))
            pursuit.advance((view := each).frame)
        self._is_answered = False

    def _refuse(self, reason: object) -> None:
        self._problems.note(f"{REFUSED}: {reason}")


def _strides(start: View, later: list[View]) -> list[View]:
    """The start, and the frames on which the network is to catch up."""
    views = [start]
    for view in later:
        stride = max(_LEAST_STRIDE, (later[-1].stamp - start.stamp) / _MOST_STRIDES)
        if view.stamp - views[-1].stamp >= stride:
            views.append(view)
    return views


def _start(tracker: Tracker, request: Request, views: list[View]) -> Track:
    assert request.locate is not None
    track = tracker.start(views[0].frame, request.locate(views[0]))
    for view in views[1:]:
        track = tracker.update(view.frame)
    return track
