from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from multimodal_tracker.core.box import Box, Size
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.core.track import Status, Track
from multimodal_tracker.drawing.colouring import ThermalWindow, coloured
from multimodal_tracker.drawing.debug_image import draw_debug_image, panel_to_pixel

TRACK = Track(Status.TRACKING, 0.9, Box(40, 30, 40, 30))


def grey_frame(width=128, height=96):
    return Frame(
        rgb=np.full((height, width, 3), 90, np.uint8),
        thermal=np.full((height, width), 29000, np.uint16),
        depth=np.full((height, width), 2, np.float32),
        event=np.full((height, width, 3), 255, np.uint8),
    )


@given(st.integers(1, 300), st.integers(1, 300), st.sampled_from(Modality))
def test_each_stream_has_a_panel_and_the_frame_is_untouched(width, height, modality):
    frame = grey_frame(width, height)
    track = replace(TRACK, mask=np.ones((height, width), bool))
    image = draw_debug_image(frame, track, modality)
    assert image.shape == (height, width * (1 if modality == "rgb" else 2), 3)
    assert image.dtype == np.uint8
    assert (frame.rgb == 90).all()
    assert (frame.event == 255).all()


def test_box_and_mask_are_on_both_panels():
    mask = np.zeros((96, 128), bool)
    mask[35:55, 45:60] = True
    idle = draw_debug_image(grey_frame(), None, Modality.DEPTH)
    image = draw_debug_image(grey_frame(), replace(TRACK, mask=mask), Modality.DEPTH)
    changed = (image != idle).any(axis=2)
    for left in (0, 128):
        assert changed[45, left + np.array([40, 52, 70, 79, 90])].tolist() == [1, 1, 0, 1, 0]


def test_state_score_and_distance_each_show():
    tracks = [
        None,
        TRACK,
        replace(TRACK, score=0.5),
        replace(TRACK, position=(0.0, 3.0, 4.0)),
        replace(TRACK, status=Status.COASTING),
        replace(TRACK, streams=(Modality.THERMAL,)),
        Track(Status.LOST, 0.0),
    ]
    images = {draw_debug_image(grey_frame(), each, Modality.THERMAL).tobytes() for each in tracks}
    assert len(images) == len(tracks)


@pytest.mark.parametrize("missing", [["rgb"], ["thermal"], ["rgb", "thermal", "depth", "event"]])
def test_a_missing_stream_has_a_dark_panel_with_a_notice(missing):
    frame = replace(grey_frame(320, 240), **dict.fromkeys(missing))
    panels = np.hsplit(draw_debug_image(frame, None, Modality.THERMAL), 2)
    panel = panels[missing == ["thermal"]]
    assert np.median(panel) < 40
    assert panel[110:130].max() > 150


def test_raw_thermal_is_windowed_past_a_hot_pixel():
    thermal = np.full((240, 320), 29000, np.uint16)
    thermal[100:140, 100:120] = 29300
    thermal[0, 0] = 65535
    picture = coloured(thermal, Modality.THERMAL)
    assert picture[120, 110].mean() > 200
    assert picture[50, 50].mean() < 20


def test_only_depth_holes_are_black():
    depth = np.array([[0, np.nan, np.inf, -1, 0.01, 2, 500]], np.float32)
    assert coloured(depth, Modality.DEPTH)[0].any(axis=1).tolist() == [0, 0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("x", "modality", "expected"),
    [(10, "depth", 10), (128, "depth", 0), (300, "depth", 172), (138, "rgb", 138), (-5, "rgb", -5)],
)
def test_clicks_map_to_the_frame(x, modality, expected):
    assert panel_to_pixel(x, 7, Size(128, 96), Modality(modality)) == (expected, 7)


def test_raw_thermals_window_ignores_absent_pixels_and_moves_slowly():
    counts = np.tile(np.linspace(7000, 7600, 64).astype(np.uint16), (48, 1))
    counts[:20] = 0
    window = ThermalWindow()
    before = window.levels(counts)[-1]
    assert (before[0], before[-1]) == (0, 255)
    counts[20:24] = 9000
    assert window.levels(counts)[-1, -1] > 2 * ThermalWindow().levels(counts)[-1, -1]
