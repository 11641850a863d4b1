"""The worker's logic, one step at a time, with the network under the test's control."""

import weakref
from concurrent.futures import Future
from types import SimpleNamespace

import numpy as np
import pytest
from ros.fakes import FakeTracker, other_square, pixels, square, stamp_of

from multimodal_tracker.core.box import Size
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.core.settings import TrackerSettings
from multimodal_tracker.ros.follower import Follower
from multimodal_tracker.ros.pair import Pair, View
from multimodal_tracker.ros.problems import Problems
from multimodal_tracker.ros.settings import MAX_TARGETS, QUEUE_LENGTH
from multimodal_tracker.ros.targets import Request
from multimodal_tracker.ros.timeline import Timeline


class Bench:
    """Frames go by their index. While `is_slow`, the network finishes a job only on `finish`."""

    def __init__(self, every_frame=False):
        self.tracker, self.results, self.log = FakeTracker(TrackerSettings()), [], []
        self.is_slow, self._jobs = False, []
        self.follower = Follower(
            self.tracker,
            Timeline(every_frame, clock=lambda: 0.0),
            self._view,
            self.results.append,
            lambda _: None,
            Problems(self.log.append),
            self._delegate,
        )

    def feed(self, *indices, corrupt=False):
        for index in indices:
            message = None if corrupt else pixels("rgb", index, crowd=True)
            self.follower.add(Pair(stamp_of(index), 0.0, message))
        while self.follower.step():
            pass
        if self._jobs and not self.is_slow:
            self.finish()

    def play(self, indices):
        for index in indices:
            self.feed(index)

    def finish(self):
        job, future = self._jobs.pop()
        try:
            future.set_result(job())
        except ValueError as error:
            future.set_exception(error)
        self.feed()

    def mark(self, index=None, box=None, name=""):
        stamp = 0 if index is None else stamp_of(index)
        self.follower.request(Request(lambda _: box or square(index or 0), stamp, id=name))

    def stop(self, name):
        self.follower.request(Request(None, id=name))

    def seen(self):
        """The frames that the network was started on, and those that it was updated with."""
        starts = [index_of(frame) for frame, _ in self.tracker.starts]
        return starts, list(map(index_of, self.tracker.updates))

    @property
    def answers(self):
        """Each published frame, and the ids on it."""
        return [
            (index_of(each.view.frame), *(finding.target.id for finding in each.findings))
            for each in self.results
        ]

    def _view(self, pair):
        return View(pair.stamp, pair.received, None, Frame(pair.rgb, stamp=pair.stamp / 1e9))

    def _delegate(self, job):
        assert not self._jobs
        self._jobs.append((job, Future()))
        return self._jobs[0][1]


def index_of(frame):
    return round((frame.stamp * 1e9 - stamp_of(0)) / (stamp_of(1) - stamp_of(0)))


def test_a_network_that_keeps_up_answers_each_frame_itself():
    bench = Bench()
    bench.mark()
    bench.play(range(5))
    assert bench.answers == [(index, "1") for index in range(5)]
    assert not any(each.findings[0].is_carried for each in bench.results)


def test_a_slow_network_gets_the_newest_frame_and_every_frame_gets_its_own_box():
    bench = Bench()
    bench.mark()
    bench.feed(0)
    bench.is_slow = True
    for index in range(1, 21):
        bench.feed(index)
        assert bench.answers[-1][0] == index or index == 1  # It waited once, in hope.
        if index % 5 == 0:
            bench.finish()
    assert bench.seen() == ([0], [1, 5, 10, 15])
    assert bench.answers == [(index, "1") for index in range(21)]
    for index, result in enumerate(bench.results):
        (finding,) = result.findings
        assert finding.track.box.iou(square(index)) > 0.8
        mask = finding.with_mask(result.view.frame.size).mask
        assert np.mean(mask != (pixels("thermal", index) > 128)) < 0.01
    assert finding.is_carried
    assert finding.with_mask(Size(192, 128)).mask.shape == (128, 192)


def test_targets_share_a_slow_network_in_turn_and_a_new_one_holds_up_no_frame():
    bench = Bench()
    bench.mark(name="a")
    bench.feed(0)
    bench.is_slow = True
    bench.mark(0, other_square(0), "b")
    bench.play([1, 2, 3])
    assert bench.answers[-1] == (3, "a")
    for index in range(4, 12):
        bench.finish()
        bench.feed(index)
    first, second = bench.results[-1].findings
    assert first.track.box.iou(square(11)) > 0.8
    assert second.track.box.iou(other_square(11)) > 0.8
    assert abs(first.measured.box.x - square(11).x) <= 3
    assert abs(second.measured.box.x - other_square(11).x) <= 3


def test_targets_past_the_limit_are_refused_until_one_is_stopped():
    bench = Bench()
    names = list("abcdefghijklmnop"[:MAX_TARGETS])
    for name in [*names, "late"]:
        bench.mark(name=name)
    bench.feed(0)
    assert bench.answers[-1] == (0, *names)
    assert bench.log == [f"target refused: {MAX_TARGETS} targets are the limit: stop one first"]
    bench.stop("a")
    bench.mark(name="late")
    bench.mark(name="b")
    bench.feed(1)
    assert bench.answers[-1] == (1, *names[1:], "late")


def test_numbers_avoid_names_and_address_their_target():
    bench = Bench()
    bench.mark(name="1")
    bench.mark()
    bench.feed(0)
    assert bench.answers[-1] == (0, "1", "2")
    bench.mark(name="2")
    bench.feed(1)
    assert bench.answers[-1] == (1, "1", "2")
    bench.mark()
    bench.feed(2)
    bench.stop("3")
    bench.feed(3)
    assert bench.answers[-2:] == [(2, "1", "2", "3"), (3, "1", "2")]


def test_a_target_that_is_stopped_while_it_starts_never_appears():
    bench = Bench()
    bench.is_slow = True
    bench.mark(name="a")
    bench.feed(0)
    bench.stop("a")
    bench.finish()
    bench.feed(1)
    assert bench.answers == [(0,), (1,)]


def test_a_box_that_comes_before_its_image_waits_for_it():
    bench = Bench(every_frame=True)
    bench.mark(2)
    bench.feed(0)
    bench.feed(1, 2, 3)
    assert bench.answers == [(0,), (1,), (2, "1"), (3, "1")]
    assert bench.seen() == ([2], [3])


@pytest.mark.parametrize(("marked", "updates"), [(42, [49]), (3, [16, 29, 42, 49])])
def test_catching_up_takes_a_few_passes_and_never_publishes_the_past(marked, updates):
    bench = Bench()
    bench.play(range(50))
    bench.mark(marked)
    bench.feed()
    assert bench.seen() == ([marked], updates)
    assert bench.answers[49:] == [(49,), (49, "1")]
    assert bench.results[-1].findings[0].track.box.iou(square(49)) > 0.8


def test_every_frame_catches_up_on_every_frame():
    bench = Bench(every_frame=True)
    bench.feed(*range(20))
    bench.mark(3)
    bench.feed(20)
    assert bench.seen() == ([3], list(range(4, 21)))
    assert bench.answers[20:] == [(index, "1") for index in range(3, 21)]


def test_a_box_without_a_stamp_is_for_the_image_shown_last():
    bench = Bench()
    bench.feed(0, 1)
    bench.mark()
    bench.feed(2)
    assert bench.seen() == ([1], [2])


def test_a_corrupt_first_image_passes_the_box_on_to_the_next():
    bench = Bench()
    bench.mark()
    bench.feed(0, corrupt=True)
    bench.feed(1)
    assert (bench.seen(), bench.answers) == (([1], []), [(1, "1")])


def test_after_a_jump_back_a_stamp_means_the_new_pass():
    bench = Bench()
    bench.feed(*range(10))
    bench.feed(0, 1, 2)
    bench.mark(1)
    bench.feed()
    assert bench.seen() == ([1], [2])
    assert bench.answers[-1] == (2, "1")


def test_a_stamp_from_another_clock_is_refused():
    bench = Bench()
    bench.mark(10_000)
    bench.feed(0)
    assert bench.answers == [(0,)]
    assert ["+400.0 s" in line for line in bench.log] == [True]


def test_a_full_queue_drops_its_oldest_frames():
    bench = Bench(every_frame=True)
    bench.feed(*range(QUEUE_LENGTH + 5))
    assert bench.answers == [(index,) for index in range(5, QUEUE_LENGTH + 5)]
    assert ["queue is full" in line for line in bench.log] == [True]


def test_a_backlog_that_lasts_is_skipped():
    timeline = Timeline(every_frame=False, clock=iter([0.0, 0.1, 0.2, 0.3]).__next__)
    for stamp in range(10):
        timeline.add(Pair(stamp, 0.0))
    assert [timeline.take().stamp for _ in range(4)] == [0, 1, 2, 9]


@pytest.mark.parametrize(("side", "most"), [(100, 100), (4000, 4)])
def test_memory_is_bounded(side, most):
    timeline, alive = Timeline(every_frame=False), weakref.WeakSet()
    frame = Frame(np.broadcast_to(np.uint8(0), (side, side, 3)))
    for index in range(3000):
        alive.add(view := View(stamp_of(index), 0.0, None, frame))
        timeline.keep(view)
    assert 0 < len(alive) <= most


def test_a_lasting_fault_is_logged_once_a_minute_and_again_if_it_returns():
    log, clock = [], SimpleNamespace(now=0.0)
    problems = Problems(log.append, lambda: clock.now)
    for clock.now in range(70):
        problems.note(f"{clock.now} bytes are corrupt")
    assert problems.current == ["69 bytes are corrupt"]
    clock.now = 80
    assert problems.current == []
    problems.note("7 bytes are corrupt")
    assert log == [f"{count} bytes are corrupt" for count in (0, 60, 7)]


def test_a_flood_of_different_faults_is_bounded():
    log = []
    problems = Problems(log.append, lambda: 0.0)
    for length in range(1000):
        problems.note("x" * length)
    assert len(log) == len(problems.current) <= 16
