"""The debug image: RGB on the left, the second stream on the right, the target on both."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import product

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array, Mask
from multimodal_tracker.core.box import Box, Size, size_of
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.core.track import Status, Track
from multimodal_tracker.core.warping import warped
from multimodal_tracker.drawing.colouring import ThermalWindow, coloured
from multimodal_tracker.drawing.text import DARK, Colour, draw_label

_COLOURS: dict[Status, Colour] = {
    Status.TRACKING: (60, 230, 130),
    Status.COASTING: (255, 200, 50),
    Status.LOST: (255, 95, 85),
}
_MASK_OPACITY = 0.22
_SIZE_WITHOUT_IMAGES = Size(320, 240)


def draw_debug_image(
    frame: Frame,
    track: Track | None,
    modality: Modality,
    named: Mapping[str, Track] | None = None,
    window: ThermalWindow | None = None,
) -> Array:
    """One panel for each stream, at the frame's size, as uint8 RGB. No track means idle.

    `named` are drawn too, each with its name on its box; `track` may be one of them.
    """
    panels = [_panel(frame, track, stream, window) for stream in _streams(modality)]
    for panel, (name, each) in product(panels, (named or {}).items()):
        if each is not track:
            _draw_track(panel, each)
        if each.box is not None:
            corner = each.box.x / panel.shape[1], each.box.y / panel.shape[0]
            draw_label(panel, name, corner, DARK, _COLOURS[each.status])
    if track is None:
        draw_label(panels[0], "idle: click a target", (0, 1))
    else:
        draw_label(panels[0], _summary(track), (0, 1), DARK, _COLOURS[track.status])
    return np.hstack(panels)


def panel_to_pixel(x: float, y: float, size: Size, modality: Modality) -> tuple[float, float]:
    """The pixel of a frame of that size under a click on either panel.

    A click outside the debug image stays outside the frame.
    """
    on_second_panel = len(_streams(modality)) == 2 and x >= size.width
    return (x - size.width if on_second_panel else x), y


def _streams(modality: Modality) -> list[Modality]:
    return [Modality.RGB] if modality == Modality.RGB else [Modality.RGB, modality]


def _panel(
    frame: Frame, track: Track | None, stream: Modality, window: ThermalWindow | None
) -> Array:
    image = frame.images.get(stream)
    if image is None:
        width, height = frame.size if frame.images else _SIZE_WITHOUT_IMAGES
        panel = np.full((height, width, 3), DARK[0], np.uint8)
    else:
        panel = coloured(image, stream, window)
    if track is not None:
        _draw_track(panel, track)
    if image is None:
        draw_label(panel, f"no {stream} image", (0.5, 0.5))
    elif track is not None and track.streams and stream not in track.streams:
        draw_label(panel, f"{stream} (not used)", (0, 0))
    else:
        draw_label(panel, str(stream), (0, 0))
    return panel


def _summary(track: Track) -> str:
    if track.status == Status.LOST:
        return f"lost for {track.unseen_for:.1f} s"
    distance = "" if track.position is None else f"  {math.hypot(*track.position):.1f} m"
    return f"{track.status} {track.score:.2f}{distance}"


def _draw_track(panel: Array, track: Track) -> None:
    if track.attention is not None and track.search_region is not None:
        _draw_attention(panel, track.attention, track.search_region)
    if track.mask is not None:
        _draw_mask(panel, track.mask, _COLOURS[track.status])
    if track.box is not None:
        _draw_box(panel, track.box, _COLOURS[track.status])


def _draw_attention(panel: Array, attention: Array, region: Box) -> None:
    """PromptTrack's Figure 5."""
    inside = region.clipped(size_of(panel))
    if not (shown := panel[inside.slices(size_of(panel))]).size:
        return
    cells = Box(0, 0, *size_of(attention)).absolute(region.relative(inside))
    levels = warped((255 * attention).astype(np.uint8), cells, size_of(shown))
    heat = cv2.applyColorMap(levels, cv2.COLORMAP_JET)[..., ::-1]
    shown[...] = shown // 2 + heat // 2


def _draw_mask(panel: Array, mask: Mask, colour: Colour) -> None:
    pixels = mask.astype(np.uint8)
    x, y, w, h = cv2.boundingRect(pixels)
    if not w:
        return
    region = np.s_[y : y + h, x : x + w]
    blend = np.column_stack([np.eye(3) * (1 - _MASK_OPACITY), np.multiply(colour, _MASK_OPACITY)])
    np.copyto(panel[region], cv2.transform(panel[region], blend), where=mask[region][..., None])
    outlines, _ = cv2.findContours(
        pixels[region], cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(x, y)
    )
    cv2.drawContours(panel, outlines, -1, colour, 1, cv2.LINE_AA)


def _draw_box(panel: Array, box: Box, colour: Colour) -> None:
    left, top, right, bottom = map(round, box.corners)
    thickness = max(1, round(max(panel.shape) / 400))
    # A dark rim keeps the box visible on a background of its own colour.
    for ink, width in ((DARK, thickness + 2), (colour, thickness)):
        cv2.rectangle(panel, (left, top), (right - 1, bottom - 1), ink, width)
