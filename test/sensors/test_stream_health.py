import numpy as np
import pytest
from recordings.samples import HEIGHT, WIDTH, image_message, picture

from multimodal_tracker.core.choices import Modality
from multimodal_tracker.sensors.assembly import FrameAssembler
from multimodal_tracker.sensors.settings import SensorSettings

BLACK = np.zeros((HEIGHT, WIDTH, 3), np.uint8)


def noisy(seed):
    """A still scene, in raw counts with a count of noise."""
    return np.random.default_rng(seed).integers(8000, 8002, (HEIGHT, WIDTH), np.uint16)


def play(thermal_at, rgb_at=picture, indices=range(60)):
    assembler = FrameAssembler(SensorSettings(), lambda *_: None, {})
    for index in indices:
        messages = {Modality.THERMAL: image_message(thermal_at(index), "mono16")}
        if (rgb := rgb_at(index)) is not None:
            messages[Modality.RGB] = image_message(rgb, "rgb8")
        yield assembler.assemble(messages, index / 30)


def left_out(assemblies):
    return [index for index, (frame, _) in enumerate(assemblies) if frame.thermal is None]


def freezing(index):
    thermal = noisy(10 if 10 <= index < 50 else index)
    thermal[-2:] = index  # telemetry
    return thermal


@pytest.mark.parametrize("rgb_at", [picture, lambda _: BLACK, lambda _: None])
def test_frozen_thermal_is_left_out_and_reported_until_it_changes(rgb_at):
    assemblies = list(play(freezing, rgb_at))
    assert left_out(assemblies) == [*range(18, 50)]
    assert "thermal is frozen" in " ".join(assemblies[18].problems)


def test_a_freeze_is_noticed_when_most_frames_are_skipped():
    assert left_out(play(freezing, indices=range(0, 60, 10))) == [2, 3, 4]


@pytest.mark.parametrize(
    ("thermal_at", "rgb_at"),
    [
        (noisy, picture),
        (lambda index: noisy(index * 9 // 30), picture),
        (lambda _: noisy(0), lambda _: picture(0)),
    ],
    ids=["a still scene", "9 Hz repeated at 30 Hz", "a paused simulator"],
)
def test_what_only_looks_frozen_is_kept(thermal_at, rgb_at):
    assert not any(problems for _, problems in play(thermal_at, rgb_at))


def test_black_rgb_is_reported_and_thermal_goes_on():
    ((frame, (problem,)),) = play(noisy, lambda _: BLACK + 3, [0])
    assert "rgb is black" in problem
    assert frame.thermal is not None


def test_raw_counts_keep_their_gain_when_a_hot_object_enters():
    def with_a_flame(index):
        thermal = noisy(0)
        thermal[:20, :20] += np.uint16(40000 * index)
        return thermal

    for frame, _ in play(with_a_flame, indices=[0, 1]):
        np.testing.assert_array_equal(frame.thermal[20:], noisy(0)[20:])
