"""Following a target by its mask: when to believe the network, when to coast, when to search."""

from __future__ import annotations

import math

from multimodal_tracker.core.box import Box, Size
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.core.marking import Mark
from multimodal_tracker.core.track import Status, Track
from multimodal_tracker.models.bases.sam2.network import MASK_STRIDE
from multimodal_tracker.runtime.engine import Engine
from multimodal_tracker.tracking.crops import cloud_of
from multimodal_tracker.tracking.depth_gate import DepthGate
from multimodal_tracker.tracking.fusion import Streams
from multimodal_tracker.tracking.motion import BoxMotion, Measurement, search_region
from multimodal_tracker.tracking.recovery import Recovery
from multimodal_tracker.tracking.sighting import Search, Sighting

# The least score where the target is expected, and the least elsewhere or once it is lost.
_KEEP_SCORE = 0.2
_REVIVE_SCORE = 0.6
_EXPECTED_SHARE = 0.6
# How fast the target may stray from its prediction. What is farther has to prove who it is.
_SIZES_A_SECOND = 3.0
_MOST_REACH = 2.5
_MOST_GROWTH = 4.0
# While the target is unseen, the search widens by this share over this time.
_WIDENING, _WIDENING_SECONDS = 0.5, 1.0
# It follows the last velocity for this long. After that, the path speaks for no candidate.
_TRAIL_SECONDS = 2.0


class MaskPursuit:
    """A long-term tracker: it says when the target is gone, and looks for it until it returns."""

    def __init__(self, engine: Engine, frame: Frame, mark: Mark) -> None:
        self._spec, self._max_coast = engine.spec, engine.settings.max_coast
        self._streams = Streams(engine)
        self._size = frame.size
        self._unseen_for, self._is_lost = 0.0, False

        box = mark if isinstance(mark, Box) else self._streams.pick(frame, mark)
        if box is None:
            raise InputError(f"nothing can be made out at the point {mark[0]:g},{mark[1]:g}")
        search = Search(search_region(box, self._spec.search_factor, frame.size), box)
        sighting = self._streams.start(frame, search)
        if sighting is None:
            raise InputError(f"nothing can be made out in the box {box}: is the image blank there?")
        self._recovery = Recovery(self._streams, self._spec.search_factor, frame, sighting)
        self.first_track = self._begin(frame, sighting, box)

    def update(self, frame: Frame, dt: float, hint: Box | None) -> Track:
        widening = 1 + _WIDENING * min(self._unseen_for / _WIDENING_SECONDS, 1)
        is_on_trail = not self._is_lost or self._unseen_for < _TRAIL_SECONDS
        self._unseen_for += dt
        self._gate.advance(dt)
        elapsed = min(self._unseen_for, _TRAIL_SECONDS)
        if hint is not None:
            self._motion.steer(hint, elapsed)
        search = self._search(frame, self._motion.predict(elapsed), widening)

        def is_pure(sighting: Sighting) -> bool:
            return self._motion.is_pure(_measured(sighting), elapsed)

        sightings = self._streams.look(frame, search, is_pure) if is_on_trail else []
        if sightings and self._believes(best := sightings[0], search.expected):
            if is_pure(best):
                self._streams.learn(frame, search, sightings)
                self._recovery.learn(frame, best)
            box = self._motion.correct(_measured(best), elapsed).clipped(self._size)
            return self._seen(frame, best, best.box if box.is_empty else box)
        self._is_lost |= self._unseen_for > self._max_coast
        if self._is_lost and (found := self._recovery.find(frame, self._motion.predict(0))):
            return self._begin(frame, found, found.box)
        return self._unseen(search, sightings[0].score if sightings else 0.0)

    def rescale(self, old: Size, new: Size) -> None:
        self._motion.rescale(old, new)
        self._size = new

    def cut(self) -> None:
        """Nothing can be predicted across it: a target that is not where it was is lost."""
        self._motion.halt()
        self._is_lost = True

    def _search(self, frame: Frame, expected: Box, widening: float) -> Search:
        region = search_region(expected, self._spec.search_factor * widening, self._size)
        search = Search(region, expected, self._gate.bias(frame.depth, region))
        if not self._spec.uses_points:
            return search
        cloud = cloud_of(frame, region, self._spec.search_size, self._gate.distance)
        return search._replace(cloud=cloud)

    def _believes(self, sighting: Sighting, expected: Box) -> bool:
        reach = math.sqrt(expected.area) * min(1 + _SIZES_A_SECOND * self._unseen_for, _MOST_REACH)
        if math.dist(sighting.box.center, expected.center) > reach:
            return False
        shared = sighting.box.intersection(expected).area / min(sighting.box.area, expected.area)
        is_expected = not self._is_lost and shared > _EXPECTED_SHARE
        if is_expected:
            return sighting.score >= _KEEP_SCORE
        return sighting.score >= _REVIVE_SCORE and sighting.box.area < _MOST_GROWTH * expected.area

    def _begin(self, frame: Frame, sighting: Sighting, box: Box) -> Track:
        """Take up the target with no knowledge of how it moves."""
        self._motion = BoxMotion(box, sighting.area)
        self._gate = DepthGate(self._spec.search_size // MASK_STRIDE)
        return self._seen(frame, sighting, box)

    def _seen(self, frame: Frame, sighting: Sighting, box: Box) -> Track:
        self._unseen_for, self._is_lost = 0.0, False
        self._gate.correct(frame.depth, sighting.region, sighting.crop_mask)
        gating = () if frame.depth is None else (Modality.DEPTH,)
        return Track(
            Status.TRACKING,
            sighting.score,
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


def _measured(sighting: Sighting) -> Measurement:
    return Measurement(sighting.box, sighting.area, sighting.score)
