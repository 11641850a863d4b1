"""Everything that is known of one target, and how each frame changes it."""

from __future__ import annotations

import math

from multimodal_tracker.core.box import Box
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.frame import NOMINAL_PERIOD, Frame
from multimodal_tracker.core.track import Status, Track
from multimodal_tracker.models.bases.sam2.network import MASK_STRIDE
from multimodal_tracker.runtime.engine import Engine
from multimodal_tracker.tracking.depth_gate import DepthGate
from multimodal_tracker.tracking.fusion import Streams
from multimodal_tracker.tracking.motion import BoxMotion, Measurement, search_region
from multimodal_tracker.tracking.position import PositionFilter
from multimodal_tracker.tracking.sighting import Search, Sighting
from multimodal_tracker.tracking.surface import oriented_box, surface_points

# The least score where the target is expected, and the least elsewhere or once it is lost.
_KEEP_SCORE = 0.2
_REVIVE_SCORE = 0.6
_EXPECTED_SHARE = 0.6
# How fast the target may stray from its prediction. Anything farther is something else.
_SIZES_A_SECOND = 3.0
_MOST_GROWTH = 4.0
# While the target is unseen, the search follows its last velocity and widens, for this long.
_PURSUIT_SECONDS = 1.0
_PURSUIT_WIDENING = 0.5


class Target:
    """One object, from the frame on which it was marked."""

    def __init__(self, engine: Engine, frame: Frame, box: Box) -> None:
        self._factor = engine.spec.search_factor
        self._max_coast = engine.settings.max_coast
        self._streams = Streams(engine)
        self._gate = DepthGate(engine.spec.input_size // MASK_STRIDE)
        self._position = PositionFilter(self._max_coast)
        self._size, self._stamp = frame.size, frame.stamp
        self._unseen_for = 0.0
        self._is_lost = False

        search = Search(search_region(box, self._factor, frame.size), box)
        sighting = self._streams.start(frame, search)
        if sighting is None:
            raise InputError(f"nothing can be made out in the box {box}: is the image blank there?")
        self._motion = BoxMotion(box, sighting.area)
        self.first_track = self._seen(frame, sighting, box, dt=0.0)

    def update(self, frame: Frame, hint: Box | None) -> Track:
        widening = 1 + _PURSUIT_WIDENING * min(self._unseen_for / _PURSUIT_SECONDS, 1)
        dt = self._advance(frame)
        elapsed = min(self._unseen_for, _PURSUIT_SECONDS)
        if hint is not None and not hint.is_empty:
            self._motion.steer(hint, elapsed)
        expected = self._motion.predict(elapsed)
        region = search_region(expected, self._factor * widening, self._size)
        search = Search(region, expected, self._gate.bias(frame.depth, region))

        def is_pure(sighting: Sighting) -> bool:
            return self._motion.is_pure(_measured(sighting), elapsed)

        sightings = self._streams.look(frame, search, is_pure)
        if not sightings or not self._believes(sightings[0], expected):
            return self._unseen(frame, search, sightings, dt)
        best = sightings[0]
        if is_pure(best):
            self._streams.learn(frame, search, sightings)
        box = self._motion.correct(_measured(best), elapsed).clipped(self._size)
        return self._seen(frame, best, best.box if box.is_empty else box, dt)

    def _advance(self, frame: Frame) -> float:
        """Move on to this frame's time and resolution, and give the seconds that passed."""
        dt = 0.0
        if frame.stamp is not None and self._stamp is not None:
            # Rounded, so that a recording tracks alike whatever epoch its stamps count from.
            dt = round(frame.stamp - self._stamp, 4)
        if dt <= 0:  # No stamps, a stuck clock or a looping bag
            dt = round(NOMINAL_PERIOD, 4)
        self._stamp = frame.stamp
        self._unseen_for += dt
        self._gate.advance(dt)
        if frame.images and frame.size != self._size:
            self._motion.rescale(self._size, frame.size)
            self._size = frame.size
        return dt

    def _believes(self, sighting: Sighting, expected: Box) -> bool:
        reach = math.sqrt(expected.area) * (1 + _SIZES_A_SECOND * self._unseen_for)
        if math.dist(sighting.box.center, expected.center) > reach:
            return False
        shared = sighting.box.intersection(expected).area / min(sighting.box.area, expected.area)
        is_expected = not self._is_lost and shared > _EXPECTED_SHARE
        if is_expected:
            return sighting.score >= _KEEP_SCORE
        return sighting.score >= _REVIVE_SCORE and sighting.box.area < _MOST_GROWTH * expected.area

    def _seen(self, frame: Frame, sighting: Sighting, box: Box, dt: float) -> Track:
        self._unseen_for, self._is_lost = 0.0, False
        self._gate.correct(frame.depth, sighting)
        mask = sighting.mask(self._size)
        points = surface_points(frame, sighting.box, mask)
        center = None if points is None else points.mean(axis=0)
        gating = () if frame.depth is None else (Modality.DEPTH,)
        return Track(
            Status.TRACKING,
            sighting.score,
            box,
            mask,
            box3d=None if points is None else oriented_box(points),
            search_region=sighting.region,
            streams=tuple(dict.fromkeys([sighting.stream, *gating])),
            **self._position.update(center, frame.camera_pose, dt)._asdict(),
        )

    def _unseen(self, frame: Frame, search: Search, doubted: list[Sighting], dt: float) -> Track:
        kinematics = self._position.update(None, frame.camera_pose, dt)
        box = search.expected.clipped(self._size)
        self._is_lost |= self._unseen_for > self._max_coast or box.is_empty
        return Track(
            Status.LOST if self._is_lost else Status.COASTING,
            score=doubted[0].score if doubted else 0.0,
            box=None if self._is_lost else box,
            search_region=search.region,
            unseen_for=self._unseen_for,
            **({} if self._is_lost else kinematics._asdict()),
        )


def _measured(sighting: Sighting) -> Measurement:
    return Measurement(sighting.box, sighting.area, sighting.score)
