"""Passes of SAM 2.1 over a target's streams, in the image's coordinates."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from multimodal_tracker.core.arrays import Array, Mask
from multimodal_tracker.core.box import Box, Size, size_of
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.marking import Pixel
from multimodal_tracker.core.warping import warped
from multimodal_tracker.models.bases.sam2.decoder import Label
from multimodal_tracker.models.bases.sam2.extents import MASK_STRIDE
from multimodal_tracker.models.bases.sam2.memory import Memory
from multimodal_tracker.models.bases.sam2.network import Estimate, Guidance, Sam2, Step
from multimodal_tracker.models.prompts.clouds import Cloud
from multimodal_tracker.models.trees import concatenated, mapped
from multimodal_tracker.runtime.cropping import resized
from multimodal_tracker.runtime.engine import Engine

# Pieces of a mask smaller than this share of its largest are specks on other things.
_LEAST_PIECE = 0.25
_LEAST_KEPT = 0.5
# `Guidance.tastes`. A user means the whole object, though its hair or coat may outline better.
_FOLLOWING_TASTES = (0.3, 0.0)
_BOX_TASTES = (0.7, 0.25)
_CLICK_TASTES = (0.2, 0.8)


class Search(NamedTuple):
    """Where to look, in whole pixels inside the image, and what to expect there."""

    region: Box
    expected: Box
    bias: Array | None = None  # (S / 4, S / 4) over the region, added to the mask's logits
    cloud: Cloud | None = None
    is_predicted: bool = False  # `expected` follows on from the last frame, and is no mere guess.


class View(NamedTuple):
    """One stream's patch of the region, and what is remembered of the target in that stream."""

    stream: Modality
    patch: Array
    memory: Memory | None = None
    second: Array | None = None  # Beside RGB: the same patch in thermal or events

    @classmethod
    def of(
        cls, stream: Modality, second: Modality, patch: Callable[[Modality], Array | None]
    ) -> View | None:
        """`patch` gives a stream's patch, or None where it is missing or blank."""
        if (own := patch(stream)) is None:
            return None
        is_prompted = stream == Modality.RGB and second in (Modality.THERMAL, Modality.EVENT)
        return cls(stream, own, second=patch(second) if is_prompted else None)


class Sighting(NamedTuple):
    """What one stream shows of the target. Without a mask, `box` is empty and `score` is 0.

    `box` and `score` are the mask's. `whole` and `certainty` are the head's, where it was asked.
    """

    stream: Modality
    region: Box
    box: Box
    score: float
    whole: Box
    certainty: float
    crop_mask: Array  # (S, S) of 0 and 255, over the region
    estimate: Estimate

    def area_in(self, box: Box) -> float:
        """How many of the image's pixels the mask has within a box."""
        size = size_of(self.crop_mask)
        inside = self.crop_mask[Box(0, 0, *size).absolute(self.region.relative(box)).slices(size)]
        return self.region.area * np.count_nonzero(inside) / self.crop_mask.size

    def part(self, window: Box, size: Size) -> Array:
        """The mask within any box of the image, from 0 to 255 at that size."""
        in_crop = Box(0, 0, *size_of(self.crop_mask)).absolute(self.region.relative(window))
        return warped(self.crop_mask, in_crop, size)

    def mask(self, size: Size) -> Mask:
        """The mask over the whole image. Only the pixels in its box are ever touched."""
        mask = np.zeros((size.height, size.width), bool)
        rows, columns = self.box.slices(size)
        window = Box.from_corners(columns.start, rows.start, columns.stop, rows.stop)
        mask[rows, columns] = self.part(window, size_of(mask[rows, columns])) > 127
        return mask


def following(search: Search, blank: Guidance) -> Guidance:
    """Find a remembered target."""
    return blank._replace(
        expected=torch.tensor([search.region.relative(search.expected).corners]),
        tastes=torch.tensor([_FOLLOWING_TASTES]),
        bias=blank.bias if search.bias is None else torch.from_numpy(search.bias)[None],
        is_predicted=torch.tensor([search.is_predicted]),
    )


def outlining(search: Search, blank: Guidance) -> Guidance:
    """Find the object that fills the expected box."""
    guidance = following(search, blank)
    return guidance._replace(
        points=torch.cat([guidance.expected.view(1, 2, 2), torch.zeros(1, 1, 2)], dim=1),
        labels=torch.tensor([[Label.TOP_LEFT, Label.BOTTOM_RIGHT, Label.PADDING]]),
        tastes=torch.tensor([_BOX_TASTES]),
        is_predicted=blank.is_predicted,
    )


def picking(search: Search, blank: Guidance, click: Pixel) -> Guidance:
    """Find the object under a click, favouring a whole of the expected size over its parts."""
    return following(search, blank)._replace(
        points=torch.tensor([[search.region.relative(Box(*click, 0, 0))[:2]] * 3]),
        labels=torch.tensor([[Label.CLICK, Label.PADDING, Label.UNUSED]]),
        tastes=torch.tensor([_CLICK_TASTES]),
    )


class Spotter:
    """Asks the network about views. Where it takes one at a time, each is asked only if read."""

    def __init__(self, engine: Engine) -> None:
        self._runtime, self._streams = engine.runtime, engine.streams
        self._side, self._has_head = engine.spec.search_size, engine.spec.head
        blank = Sam2.blank_step(engine.spec, 1)
        device = self._runtime.device
        self._blank = blank._replace(
            crop=blank.crop.to(device),
            memory=blank.memory._replace(
                templates=blank.memory.templates.to(device),
                pointers=blank.memory.pointers.to(device),
                glimpses=blank.memory.glimpses.to(device),
            ),
        )

    def follow(self, views: Iterable[View], search: Search) -> Iterator[Sighting]:
        return self._look(views, search, following(search, self._blank.guidance))

    def outline(self, views: Iterable[View], search: Search) -> Iterator[Sighting]:
        return self._look(views, search, outlining(search, self._blank.guidance))

    def pick(self, views: Iterable[View], search: Search, click: Pixel) -> Iterator[Sighting]:
        return self._look(views, search, picking(search, self._blank.guidance, click))

    def _look(
        self, views: Iterable[View], search: Search, guidance: Guidance
    ) -> Iterator[Sighting]:
        def step_of(view: View) -> Step:
            crop = resized(view.patch, self._side, self._runtime.device)
            memory, cloud = view.memory or self._blank.memory, search.cloud or self._blank.cloud
            second = self._blank.second
            if view.second is not None:
                second = _small_and_grey(view.second, self._side // MASK_STRIDE)
            return Step(crop, guidance, memory, second, cloud)

        is_judged = self._has_head and bool(guidance.is_predicted)
        if self._streams == 1:
            for view in views:
                yield _sighted(view.stream, search, self._runtime.run(step_of(view)), is_judged)
            return
        slots = {int(view.stream != Modality.RGB): view for view in views}
        if not slots:
            return
        steps = [step_of(slots[slot]) if slot in slots else self._blank for slot in range(2)]
        both = self._runtime.run(concatenated(steps))
        for slot, view in slots.items():
            own = mapped(itemgetter(np.s_[slot : slot + 1]), both)
            yield _sighted(view.stream, search, own, is_judged)


def _small_and_grey(patch: Array, side: int) -> Tensor:
    small = cv2.resize(cv2.resize(patch, (2 * side, 2 * side)), (side, side))
    return torch.from_numpy(small if small.ndim == 2 else cv2.cvtColor(small, cv2.COLOR_RGB2GRAY))[
        None
    ]


def _sighted(stream: Modality, search: Search, estimate: Estimate, is_judged: bool) -> Sighting:
    logits = estimate.mask[0].numpy()
    crop_mask = _crop_mask(logits)
    box = search.region.absolute(Box(*(x / len(crop_mask) for x in cv2.boundingRect(crop_mask))))
    score = 0.0 if box.is_empty else float(estimate.quality * estimate.presence.sigmoid())
    if score and search.bias is not None:
        # The network's score is for its own mask, of which the bias may have left a sliver.
        kept = (logits > 0).sum() / (logits > search.bias).sum()
        score *= min(float(kept) / _LEAST_KEPT, 1)
    whole, certainty = box, score
    if is_judged and score:
        whole = search.region.absolute(Box.from_corners(*estimate.corners[0].tolist()))
        certainty = 0.0 if whole.is_empty else float(estimate.certainty)
    return Sighting(stream, search.region, box, score, whole, certainty, crop_mask, estimate)


def _crop_mask(logits: Array) -> Array:
    """At the crop's resolution and without specks. Only the cells near the mask are enlarged."""
    mask = np.zeros(np.multiply(logits.shape, MASK_STRIDE), np.uint8)
    x, y, w, h = cv2.boundingRect((logits > 0).view(np.uint8))
    rows, columns = Box(x - 1, y - 1, w + 2, h + 2).slices(size_of(logits))
    fine = cv2.resize(logits[rows, columns], None, fx=MASK_STRIDE, fy=MASK_STRIDE) > 0
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(fine.view(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    areas[0] = 0  # The background
    is_main = areas >= max(_LEAST_PIECE * areas.max(), 1)
    window = mask[MASK_STRIDE * rows.start :, MASK_STRIDE * columns.start :]
    window[: len(fine), : fine.shape[1]] = (255 * is_main).astype(np.uint8).take(np.asarray(pieces))
    return mask
