import pytest
from recordings.samples import box, make_sequence

from multimodal_tracker.core.box import Box
from multimodal_tracker.core.settings import TrackerSettings
from multimodal_tracker.core.track import Status, Track
from multimodal_tracker.evaluation.peers import Peer
from multimodal_tracker.evaluation.run import find_start, track_recording
from multimodal_tracker.recordings.opening import open_recording
from multimodal_tracker.recordings.settings import RecordingSettings

LENGTH = 10


class Oracle:
    """Gives the true box, scored with the frame's number, in `cost` seconds of its own clock.

    All that is timed on that clock, the relay too, takes `overhead` more.
    """

    settings = TrackerSettings()

    def __init__(self, cost, overhead=0.0):
        self.now, self.cost, self.overhead, self.hints = 0.0, cost, overhead, {}

    def clock(self):
        self.now += self.overhead
        return self.now

    def start(self, frame, target):
        return Track(Status.TRACKING, 0, target)

    def update(self, frame, expected=None):
        self.now += self.cost
        number = round(frame.stamp * 10) - 1
        self.hints[number] = expected
        return Track(Status.TRACKING, number, Box(*box(number)))


class PeerOracle(Oracle, Peer):
    pass


@pytest.fixture
def played(tmp_path):
    """Plays ten frames, a tenth of a second apart."""
    recording = open_recording(make_sequence(tmp_path, length=LENGTH), RecordingSettings(fps=10))
    start = find_start(recording)
    return lambda tracker: list(
        track_recording(tracker, recording, start, realtime=True, clock=tracker.clock)
    )


@pytest.mark.parametrize("kind", [Oracle, PeerOracle])
def test_a_tracker_that_keeps_up_gets_its_own_box_for_each_frame(played, kind):
    steps = played(kind(0.09))
    assert [step.track.score for step in steps] == list(range(LENGTH))
    assert [step.latency for step in steps[1:]] == pytest.approx([0.09] * (LENGTH - 1))


def test_a_slow_peers_last_box_stands(played):
    steps = played(PeerOracle(0.24))
    assert [step.track.box.x - 10 for step in steps] == [0, 0, 0, 1, 1, 3, 3, 3, 5, 5]


def test_a_slow_networks_results_are_carried_to_every_frame(played):
    tracker = Oracle(0.24)
    steps = played(tracker)
    assert [step.track.score for step in steps] == [0, 0, 0, 0, 1, 1, 3, 3, 3, 5]
    for number, step in enumerate(steps):
        assert step.track.box == pytest.approx(box(number), abs=0.5)
    assert list(tracker.hints) == [1, 3, 5, 8]
    assert tracker.hints[8] == pytest.approx(box(8), abs=0.5)
    assert [step.latency for step in steps if step.latency] == pytest.approx([0.24] * 4)


def test_the_relays_own_time_holds_up_the_network(played):
    free, charged = Oracle(0.24), Oracle(0.21, overhead=0.03)
    played(free), played(charged)
    assert len(charged.hints) < len(free.hints)


def test_a_relay_slower_than_the_camera_gives_late_boxes(played):
    for number, step in enumerate(played(Oracle(0.24, overhead=0.15))[1:], 1):
        assert step.track.box.x < box(number)[0] - 0.5
