"""Finding a lost target anywhere in the image, one place a frame."""

from __future__ import annotations

import math
from collections.abc import Iterable
from copy import deepcopy

import cv2
import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Box, Size
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.tracking.fusion import Streams
from multimodal_tracker.tracking.motion import edges_reached, search_region
from multimodal_tracker.tracking.palette import Palette
from multimodal_tracker.tracking.sighting import Search, Sighting

_GRID = Size(160, 120)
# A place that was searched in vain is passed over until others have had their turn.
_REST_DECAY = 0.8
_VISIT_COST = 0.02
_SNAPSHOT_EVERY = 15
_LOOK_ALIKE_CHECKS = 3
# Beside the target's own place, one with fewer of its colours than this holds no twin.
_LEAST_TWIN_SHARE = 0.5
_HOME_EVERY = 4
# What the image's edge cuts is a poor start. It is passed over this often, to let it come in.
_ENTERING_SIGHTINGS, _EDGE_PIXELS = 2, 2

_LEAST_HINT = 0.3
_LEAST_SCORE = 0.7
_LEAST_LIKENESS = 0.75
_LEAST_AGREEMENT = 0.5
_MOST_RESIZING = 2.5


class _Places:
    """Proposes where to look: where the colours are right, and in time everywhere."""

    def __init__(self, palette: Palette) -> None:
        self._palette = palette
        self._rest: Array = np.zeros(_GRID[::-1])
        self._visits: Array = np.zeros(_GRID[::-1])

    def next(self, frame: Frame, like: Box) -> Box:
        merit = -self._rest - _VISIT_COST * self._visits
        if frame.rgb is not None:
            window = [math.ceil(side) for side in like.rescaled(frame.size, _GRID)[2:]]
            merit += cv2.blur(self._palette.chances(frame.rgb, _GRID), window)
        row, column = np.unravel_index(merit.argmax(), merit.shape)
        cell = Box(float(column), float(row), 1, 1).rescaled(_GRID, frame.size)
        place = Box.from_center(*cell.center, like.w, like.h)
        self._rest *= _REST_DECAY
        self.pass_over(place, frame.size)
        return place

    def pass_over(self, place: Box, size: Size) -> None:
        cells = place.grown(2.5).rescaled(size, _GRID).slices(_GRID)
        self._rest[cells] = 1
        self._visits[cells] += 1
        self._visits -= self._visits.min()


class Recovery:
    """Takes a candidate only if it matches the target as marked, in shape, size and colour.

    Nothing in one picture tells twins apart. So the search first goes back to a frame in which the
    target was still seen. If something else passes for it there, only its last place is watched.
    """

    def __init__(self, streams: Streams, factor: float, frame: Frame, first: Sighting) -> None:
        self._streams, self._factor = streams, factor
        self._palette = Palette()
        self._places = _Places(self._palette)
        self._seen = 0
        self._has_look_alike = False
        self.learn(frame, first)
        self.begin()

    def learn(self, frame: Frame, sighting: Sighting) -> None:
        """Take note of a frame in which the target is clearly seen."""
        is_in_colour = sighting.stream == Modality.RGB
        if self._seen and not is_in_colour:  # A dark frame would show no twin.
            return
        if self._seen % _SNAPSHOT_EVERY == 0:
            # A copy, since the caller may write its next frame into the same arrays.
            self._past, self._past_box = deepcopy(frame), sighting.box
            if is_in_colour and frame.rgb is not None:
                self._palette.learn(frame.rgb, sighting)
        self._seen += 1

    def begin(self, leads: Iterable[Box] = ()) -> None:
        """Let the next search start afresh, and with these places."""
        self._leads = list(leads)
        self._turn = self._entering = 0
        self._suspects: list[Box] | None = None

    def find(self, frame: Frame, home: Box, *, is_on_trail: bool = False) -> Sighting | None:
        """Look in one more place. `home` is where the target was last seen.

        While its trail is searched, it is expected there, and a mere shape at home is a passer-by.
        """
        if not frame.images:
            return None
        if self._suspects is None:
            self._suspects, self._places = self._places_of_twins(), _Places(self._palette)
        if self._suspects and not self._has_look_alike:
            other = self._recognised(self._past, self._suspects.pop(0))
            self._has_look_alike = bool(other and other.box.intersection(self._past_box).is_empty)
            return None
        self._turn += 1
        if self._leads and not self._has_look_alike:
            leads, self._leads = self._leads, []
            candidates = filter(None, (self._recognised(frame, lead) for lead in leads))
            found = max(candidates, key=lambda each: each.score, default=None)
        elif self._has_look_alike or self._turn % _HOME_EVERY == 0:
            # Without colour one warm body is much like the next: only its place can vouch for it.
            found = self._recognised(frame, home, [Modality.RGB] if is_on_trail else Modality)
        else:
            found = self._recognised(frame, self._places.next(frame, home))
        if found and self._is_entering(found.box, frame.size):
            self._entering += 1
            return found if self._entering > _ENTERING_SIGHTINGS else None
        return found

    def _is_entering(self, box: Box, size: Size) -> bool:
        """Whether the box reaches an edge of the image that the target did not."""
        before = edges_reached(self._past_box, Box(0, 0, *self._past.size), _EDGE_PIXELS)
        return bool((edges_reached(box, Box(0, 0, *size), _EDGE_PIXELS) > before).any())

    def _places_of_twins(self) -> list[Box]:
        """Where the earlier frame has the target's colours, apart from the target."""
        past, own = self._past, self._past_box
        if past.rgb is None:
            return []
        chances, places = self._palette.chances(past.rgb, _GRID), _Places(self._palette)

        def share(box: Box) -> float:
            return float(chances[box.rescaled(past.size, _GRID).slices(_GRID)].mean())

        likeliest = []
        for _ in range(_LOOK_ALIKE_CHECKS):
            places.pass_over(own, past.size)
            likeliest.append(places.next(past, own))
        least = _LEAST_TWIN_SHARE * share(own)
        return [box for box in likeliest if share(box) >= least]

    def _recognised(
        self, frame: Frame, place: Box, among: Iterable[Modality] = (Modality.RGB,)
    ) -> Sighting | None:
        hint = self._streams.glance(frame, self._around(place, frame), among, as_marked=False)
        if hint is None or hint.score < _LEAST_HINT or not self._could_be(frame, hint, place):
            return None
        found = self._streams.glance(
            frame, self._around(hint.box, frame), [hint.stream], as_marked=True
        )
        if found is None or found.score < _LEAST_SCORE:
            return None
        return found if found.box.iou(hint.box) >= _LEAST_AGREEMENT else None

    def _could_be(self, frame: Frame, sighting: Sighting, like: Box) -> bool:
        if not 1 / _MOST_RESIZING < math.sqrt(sighting.box.area / like.area) < _MOST_RESIZING:
            return False
        if sighting.stream != Modality.RGB or frame.rgb is None:
            return True
        return self._palette.likeness(frame.rgb, sighting) >= _LEAST_LIKENESS

    def _around(self, box: Box, frame: Frame) -> Search:
        return Search(search_region(box, self._factor, frame.size), box)
