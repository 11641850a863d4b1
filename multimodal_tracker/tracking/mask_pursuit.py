"""Following a target by its mask: when to believe the network, when to coast, when to search."""

from __future__ import annotations

import math

import numpy as np

from multimodal_tracker.core.box import Box, Size
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.core.marking import Mark
from multimodal_tracker.core.track import Status, Track
from multimodal_tracker.models.bases.sam2.extents import MASK_STRIDE
from multimodal_tracker.runtime.engine import Engine
from multimodal_tracker.tracking.blackout import Blackout
from multimodal_tracker.tracking.crops import cloud_of
from multimodal_tracker.tracking.depth_gate import DepthGate
from multimodal_tracker.tracking.egomotion import EgoMotion
from multimodal_tracker.tracking.fusion import Streams
from multimodal_tracker.tracking.motion import BoxMotion, Measurement, between, search_region, uncut
from multimodal_tracker.tracking.recovery import Recovery
from multimodal_tracker.tracking.sighting import Search, Sighting

# The least score where the target is expected, and the least elsewhere or once it is lost.
_KEEP_SCORE = 0.2
_REVIVE_SCORE = 0.6
_EXPECTED_SHARE = 0.6
# Where the head's box and the mask's agree this well, their errors are averaged out.
_AGREEING_IOU = 0.7
_LEAST_CERTAINTY = 0.5
# How fast the target may stray from its prediction. What is farther has to prove who it is.
_SIZES_A_SECOND = 3.0
_MOST_REACH = 2.5
_MOST_GROWTH = 4.0
_LOST_ACCELERATION = 3.0  # Its sizes a second squared
# With less of its box in the image, a view would teach the network to follow a leg.
_MEMORABLE_SHARE = 0.7
# While the target is unseen, the search widens by this share over this time.
_WIDENING, _WIDENING_SECONDS = 0.5, 1.0
# It follows the last velocity for this long. After that, the path speaks for no candidate.
_TRAIL_SECONDS = 2.0


class MaskPursuit:
    """A long-term tracker: it says when the target is gone, and looks for it until it returns."""

    def __init__(self, engine: Engine, frame: Frame, mark: Mark) -> None:
        self._spec, self._max_coast = engine.spec, engine.settings.max_coast
        self._streams, self._blackout = Streams(engine), Blackout()
        self._size, self._camera = frame.size, EgoMotion(frame)
        self._unseen_for, self._is_unseen, self._is_lost = 0.0, False, False

        box = mark if isinstance(mark, Box) else self._streams.pick(frame, mark)
        if box is None:
            raise InputError(f"nothing can be made out at the point {mark[0]:g},{mark[1]:g}")
        search = Search(search_region(box, self._spec.search_factor, frame.size), box)
        sighting = self._streams.start(frame, search)
        if sighting is None:
            raise InputError(f"nothing can be made out in the box {box}: is the image blank there?")
        self._recovery = Recovery(self._streams, self._spec.search_factor, frame, sighting)
        self.first_track = self._begin(frame, sighting, box, sighting.area_in(sighting.box))

    def update(self, frame: Frame, dt: float, hint: Box | None) -> Track:
        widening = 1 + _WIDENING * min(self._unseen_for / _WIDENING_SECONDS, 1)
        is_fresh = self._unseen_for < _TRAIL_SECONDS
        self._unseen_for += dt
        self._gate.advance(dt)
        elapsed = min(self._unseen_for, _TRAIL_SECONDS)
        jolt = self._camera.jolt(frame, self._motion.predict(0), self._gate.distance, dt)
        if self._is_lost:
            self._swing += jolt
        elif self._is_unseen:
            self._motion.shift(jolt)
        if hint is not None:
            self._motion.steer(hint, elapsed)
        search = self._search(frame, self._motion.predict(elapsed), widening)
        if leads := self._blackout.advance(frame, search.region, dt):
            self._recovery.begin(leads)
        is_doubted = self._blackout.needs_review
        if is_doubted and not self._is_lost and (found := self._review(frame, search)):
            return self._resume(frame, found)

        is_on_trail = not self._is_lost or (is_fresh and not is_doubted)

        def is_pure(sighting: Sighting) -> bool:
            return self._motion.is_pure(self._measured(sighting, sighting.box), elapsed)

        sightings = self._streams.look(frame, search, is_pure) if is_on_trail else []
        if sightings and (box := self._take_in(frame, search, sightings, elapsed)):
            return self._seen(frame, sightings[0], box)
        if not self._is_unseen:  # Only now is it known that this frame's jolt was missed.
            self._motion.shift(jolt)
            search, self._is_unseen = search._replace(expected=self._motion.predict(elapsed)), True
        self._is_lost |= self._unseen_for > self._max_coast
        if self._is_lost and (found := self._recover(frame, search.expected, is_on_trail)):
            return self._resume(frame, found)
        return self._unseen(search, sightings[0].score if sightings else 0.0)

    def rescale(self, old: Size, new: Size) -> None:
        self._motion.rescale(old, new)
        self._blackout.rescale(old, new)
        self._size, self._camera = new, EgoMotion(Frame())

    def cut(self) -> None:
        """Nothing can be predicted across it: a target that is not where it was is lost."""
        self._motion.halt()
        self._camera = EgoMotion(Frame())
        self._is_lost, self._swing = True, np.full(2, math.inf)

    def _search(self, frame: Frame, expected: Box, widening: float) -> Search:
        region = search_region(expected, self._spec.search_factor * widening, self._size)
        cloud = cloud_of(frame, region, self._spec.search_size // MASK_STRIDE, self._gate.distance)
        bias = self._gate.bias(frame.depth, region)
        return Search(region, expected, bias, cloud, is_predicted=True)

    def _review(self, frame: Frame, search: Search) -> Sighting | None:
        """The target, if RGB finds it elsewhere than where the darkness left the box."""
        if self._streams.hands_back_to_rgb(frame, search):
            self._blackout.vouch(search.expected)
            return None
        return self._recovery.find(frame, search.expected)

    def _recover(self, frame: Frame, expected: Box, is_on_trail: bool) -> Sighting | None:
        """A candidate far off has to wait, while the target may still come out where expected."""
        found = self._recovery.find(frame, self._motion.predict(0), is_on_trail=is_on_trail)
        sizes = 1 + _LOST_ACCELERATION * self._unseen_for**2 / 2
        reach = sizes * math.sqrt(expected.area) + math.hypot(*self._swing)
        return found if found and math.dist(found.box.center, expected.center) <= reach else None

    def _measured(self, sighting: Sighting, box: Box) -> Measurement:
        """With what the crop's edge cuts off, so that one who leaves does not seem to shrink."""
        whole = uncut(box, self._motion.predict(0), sighting.region)
        return Measurement(whole, sighting.area_in(box) * (whole.area / box.area), sighting.score)

    def _take_in(
        self, frame: Frame, search: Search, sightings: list[Sighting], elapsed: float
    ) -> Box | None:
        """If the best sighting is believed, learn from it and give the best box for its frame."""
        best = sightings[0]
        of_mask, of_head = self._measured(best, best.box), None
        if not self._motion.is_clear(of_mask, elapsed):
            of_head = self._second_opinion(best, search.expected)
        if not self._believes(of_head or of_mask, search.expected):
            return None
        is_in_view = best.box.area > _MEMORABLE_SHARE * of_mask.box.area
        if is_in_view and self._motion.is_pure(of_mask, elapsed):
            self._streams.learn(frame, search, sightings)
            self._recovery.learn(frame, best)
        box = self._motion.correct(of_head or of_mask, elapsed)
        if of_head:
            box = of_head.box
        elif _agrees(best, box):
            box = between(box, best.whole, 0.5)
        box = box.clipped(self._size)
        return best.box if box.is_empty else box

    def _second_opinion(self, sighting: Sighting, expected: Box) -> Measurement | None:
        """The head's box, where it is likelier than a mask that is swollen or partly hidden."""
        mask, whole = sighting.box, sighting.whole
        if sighting.certainty <= _LEAST_CERTAINTY or whole.iou(mask) > _AGREEING_IOU:
            return None
        of_head = self._measured(sighting, whole)
        return of_head if whole.iou(expected) > mask.iou(expected) and of_head.area > 0 else None

    def _believes(self, seen: Measurement, expected: Box) -> bool:
        reach = math.sqrt(expected.area) * min(1 + _SIZES_A_SECOND * self._unseen_for, _MOST_REACH)
        if math.dist(seen.box.center, expected.center) > reach:
            return False
        shared = seen.box.intersection(expected).area / min(seen.box.area, expected.area)
        is_expected = not self._is_lost and shared > _EXPECTED_SHARE
        if is_expected:
            return seen.score >= _KEEP_SCORE
        return seen.score >= _REVIVE_SCORE and seen.box.area < _MOST_GROWTH * expected.area

    def _resume(self, frame: Frame, found: Sighting) -> Track:
        """What comes in over the image's edge is only a part, and will grow to its former area."""
        if self._blackout.needs_review and found.stream == Modality.RGB:
            self._streams.keep_only_rgb()
        box, area, _ = self._measured(found, found.box)
        least = 0.0 if box == found.box else self._motion.mask_area
        return self._begin(frame, found, box, max(area, least))

    def _begin(self, frame: Frame, sighting: Sighting, box: Box, area: float) -> Track:
        """Take up the target with no knowledge of how it moves."""
        self._motion = BoxMotion(box, area)
        self._gate = DepthGate(self._spec.search_size // MASK_STRIDE)
        return self._seen(frame, sighting, box.clipped(self._size))

    def _seen(self, frame: Frame, sighting: Sighting, box: Box) -> Track:
        self._unseen_for, self._is_unseen, self._is_lost = 0.0, False, False
        self._swing = np.zeros(2)  # Of the camera, in pixels, while the target is lost
        self._camera.settle()
        if sighting.stream == Modality.RGB:
            self._blackout.vouch(box)
        if not self._blackout.needs_review:
            self._recovery.begin()
        self._gate.correct(frame.depth, sighting.region, sighting.crop_mask)
        gating = () if frame.depth is None else (Modality.DEPTH,)
        return Track(
            Status.TRACKING,
            sighting.certainty,
            box,
            sighting.mask(self._size),
            search_region=sighting.region,
            streams=tuple(dict.fromkeys([sighting.stream, *gating])),
        )

    def _unseen(self, search: Search, score: float) -> Track:
        box = search.expected.clipped(self._size)
        self._is_lost |= box.is_empty
        return Track(
            Status.LOST if self._is_lost else Status.COASTING,
            score,
            None if self._is_lost else box,
            search_region=search.region,
            unseen_for=self._unseen_for,
        )


def _agrees(sighting: Sighting, smoothed: Box) -> bool:
    """Whether the head was asked, and its box is near both the mask's and the smoothed one."""
    overlaps = (sighting.whole.iou(each) for each in (sighting.box, smoothed))
    return sighting.whole != sighting.box and min(overlaps) > _AGREEING_IOU
