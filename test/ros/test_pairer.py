from types import SimpleNamespace
from weakref import WeakSet

import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("rclpy")

from ros.fakes import header

from multimodal_tracker.ros.pairing import MAX_HELD, Pairer
from multimodal_tracker.ros.settings import NodeSettings

START = 1000.0


def ticks(rate, seconds=2.0, phase=0.0):
    return [round(START + phase + index / rate, 6) for index in range(round(rate * seconds))]


class Cameras:
    """Feeds a pairer. Each message's `time` is its stamp in seconds."""

    def __init__(self, **settings):
        self.now, self.pairs, self.waits = 0.0, [], []
        self.pairer = Pairer(NodeSettings(**settings), self._release)

    def play(self, rgb, second, delay=0.0, clock_shift=0.0):
        """The second stream arrives `delay` after its stamp, and its clock may be shifted."""
        events = [(time, 0, time) for time in rgb]
        events += [(time + delay, 1, time + clock_shift) for time in second]
        for self.now, side, time in sorted(events):
            message = SimpleNamespace(header=header(round(time * 1e9)), time=time)
            self.pairer.add((self.pairer.rgb, self.pairer.second)[side], message, self.now)
        return self

    def drain(self):
        self.now += 10
        self.pairer.advance(self.now)
        return self.pairs

    def _release(self, pair):
        self.pairs.append(tuple(each and each.time for each in (pair.rgb, pair.second)))
        self.waits.append(self.now - pair.stamp / 1e9)


@given(
    rate=st.sampled_from([9, 15, 25, 30]),
    phase=st.floats(0, 0.03),
    delay=st.floats(-0.2, 0.2),
    every_frame=st.booleans(),
)
def test_each_second_frame_goes_with_its_nearest_rgb_frame(rate, phase, delay, every_frame):
    rgb, second = ticks(30, 2.2), ticks(rate, phase=phase)
    pairs = Cameras(every_frame=every_frame).play(rgb, second, delay).drain()
    assert [pair[0] for pair in pairs] == rgb
    for time in second:
        nearest, next_nearest = sorted(rgb, key=lambda each: abs(each - time))[:2]
        is_a_tie = abs(next_nearest - time) - abs(nearest - time) < 1e-3
        assert is_a_tie or (nearest, time) in pairs


def test_frames_one_period_apart_never_pair():
    rgb = ticks(30)
    pairs = Cameras().play(rgb, rgb[1::2], delay=-0.04).drain()
    assert [second for _, second in pairs if second] == rgb[1::2]
    assert all(second in (None, first) for first, second in pairs)


def test_the_slop_stays_half_a_period_when_most_frames_are_lost():
    kept = [time for index, time in enumerate(ticks(30, 6)) if index % 10 in (0, 1, 5)]
    assert Cameras().play(kept, kept).pairer.slop == pytest.approx(1e9 / 60, rel=0.02)


def test_rgb_does_not_wait_for_a_slow_stream():
    cameras = Cameras().play(ticks(30), ticks(9))
    assert max(cameras.waits[8:]) < 1 / 30


def test_rgb_waits_only_once_for_a_dead_stream():
    cameras = Cameras().play(ticks(30, 3), ticks(30, 1))
    assert len(cameras.pairs) == 90
    assert max(cameras.waits) < 0.6
    assert max(cameras.waits[50:]) < 1e-6


def test_after_a_restart_rgb_does_not_wait_for_the_stream_that_comes_back_later():
    times = ticks(30, 5)
    cameras = Cameras().play(times[:30] + times[90:], times[:30] + times[110:])
    assert max(cameras.waits) < 0.15
    assert cameras.pairs[-30:] == list(zip(times, times, strict=True))[-30:]


@pytest.mark.parametrize("every_frame", [False, True])
def test_the_second_stream_fills_long_gaps_in_rgb_only(every_frame):
    second = ticks(10, 5)
    rgb = second[:10] + second[12:20] + second[35:]
    pairs = Cameras(every_frame=every_frame).play(rgb, second).drain()
    assert pairs == [(t if t in rgb else None, t) for t in second[:10] + second[12:]]


def test_cameras_slower_than_the_timeout_still_pair():
    times = ticks(0.5, 10)
    assert Cameras().play(times, times, delay=0.3).drain() == list(zip(times, times, strict=True))


@pytest.mark.parametrize("shift", [-500.0, 500.0])
def test_two_clocks_give_rgb_alone_until_the_offset_is_set(shift):
    times = ticks(30)
    cameras = Cameras().play(times, times, clock_shift=shift)
    assert cameras.pairs == [(time, None) for time in times]
    assert max(cameras.waits[3:]) < 0.04
    assert cameras.pairer.second.lead - cameras.pairer.rgb.lead == pytest.approx(shift)
    pairs = Cameras(stamp_offset=-shift).play(times, times, clock_shift=shift).drain()
    assert pairs == [(time, time + shift) for time in times]


def test_every_pass_of_a_looping_bag_pairs_fully():
    cameras, times = Cameras(), ticks(30, 6)
    for _ in range(3):
        cameras.play(times, times)
    assert cameras.pairer.paired == len(cameras.pairs) == 3 * 180


def test_images_without_stamps_pair_by_arrival():
    cameras = Cameras()
    for cameras.now in ticks(30):
        for stream in (cameras.pairer.rgb, cameras.pairer.second):
            cameras.pairer.add(stream, SimpleNamespace(header=header(0), time=1), cameras.now)
    assert cameras.pairs == [(1, 1)] * 60


def test_no_more_than_a_bounded_number_of_frames_wait():
    cameras = Cameras(every_frame=True).play(ticks(100), [])
    assert len(cameras.pairs) == 200 - MAX_HELD


def test_missed_frames_are_counted_from_the_stamps():
    times = ticks(30)
    assert Cameras().play(times[:20] + times[23:], times).pairer.rgb.missed == 3


@pytest.mark.parametrize("early", ["rgb", "second"])
def test_frames_that_found_no_partner_are_not_kept(early):
    class Message(SimpleNamespace):
        __hash__ = object.__hash__

    pairer, alive = Pairer(NodeSettings(), lambda pair: None), WeakSet()
    for now in ticks(30, 3):
        for name in [early] if now < START + 1 else ["rgb", "second"]:
            alive.add(message := Message(header=header(round(now * 1e9))))
            pairer.add(getattr(pairer, name), message, now)
    assert list(alive) == [message]
