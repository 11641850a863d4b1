from collections import namedtuple

from hypothesis import given
from hypothesis import strategies as st

from multimodal_tracker.recordings.bag_pairing import pair_by_stamp

MS = 10**6
Timed = namedtuple("Timed", "stamp time")


def timed(stamps, latency=0):
    return [Timed(stamp * MS, (stamp + latency) * MS) for stamp in stamps]


def paired(rgbs, seconds, slop=20):
    pairs = pair_by_stamp(rgbs, seconds, slop * MS)
    return [tuple(each and each.stamp // MS for each in pair) for pair in pairs]


@given(st.sampled_from([17, 33, 111]), st.integers(0, 100), st.integers(-400, 400))
def test_the_pairs_are_those_of_a_full_search(period, phase, latency):
    rgbs, seconds, slop = range(0, 3000, 33), range(phase, 3000, period), min(33, period) / 2
    expected = [(rgb, next((s for s in seconds if abs(s - rgb) < slop), None)) for rgb in rgbs]
    assert paired(timed(rgbs), timed(seconds, latency), slop) == expected


@given(st.sampled_from([200, 2000]), st.integers(-300, 300))
def test_pairs_go_on_after_time_jumps_back(length, latency):
    stamps = [*range(0, length, 40)] * 3
    rgbs, seconds = (
        [Timed(stamp * MS, (index * 40 + late) * MS) for index, stamp in enumerate(stamps)]
        for late in (0, latency)
    )
    assert paired(rgbs, seconds) == [(stamp, stamp) for stamp in stamps]


@given(st.sets(st.integers(1, 58), max_size=10), st.integers(-300, 300))
def test_the_second_stream_comes_alone_only_in_long_gaps_of_rgb(dropped, latency):
    gaps = {*range(60, 100), *range(120, 150)}
    rgbs = [40 * index for index in range(150) if index not in dropped | gaps]
    kept = [index for index in range(150) if index not in dropped]
    expected = [(None if index in gaps else 40 * index, 40 * index) for index in kept]
    assert paired(timed(rgbs), timed(range(0, 6000, 40), latency)) == expected


def test_a_stream_on_another_clock_adds_no_frames():
    rgbs, seconds = timed(range(0, 400, 40)), timed(range(7000, 7400, 40), -7000)
    assert paired(rgbs, seconds) == [(stamp, None) for stamp in range(0, 400, 40)]
