"""Which stream carries the track.

One stream leads and is searched on every frame. The other is searched when the leader is blank or
in doubt, and now and then to keep its memory fresh, so it costs little while the leader works.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cache

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.box import Box, size_of
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.cloud import valid_depth
from multimodal_tracker.core.frame import Frame
from multimodal_tracker.core.marking import Pixel
from multimodal_tracker.models.bases.sam2.memory import Memory
from multimodal_tracker.runtime.engine import Engine
from multimodal_tracker.tracking.appearance import Appearance
from multimodal_tracker.tracking.motion import UNHIDDEN_SCORE, search_region
from multimodal_tracker.tracking.parallax import Parallax
from multimodal_tracker.tracking.patches import patch_of
from multimodal_tracker.tracking.sighting import Search, Sighting, Spotter, View

_CONFIDENT = 0.5
_MEMORABLE = 0.35
_AGREEING_IOU = 0.5
# Passes between looks at the stream that does not lead. An outline in depth changes slowly.
_REFRESH_EVERY, _DEPTH_REFRESH_EVERY = 6, 14
# Only a clear view counts as missed: from a partly hidden target, it would learn the occluder.
_MOST_MISSES = 4
_LEAST_DEPTH_SHARE = 0.85
# The score by which a stream must beat RGB, which is sharper and best tells look-alikes apart.
_HANDICAPS = {Modality.RGB: 0.0, Modality.THERMAL: 0.15, Modality.EVENT: 0.15, Modality.DEPTH: 0.3}
# A click has no size: look at most of the image, then again around what was found.
_PICKING_PASSES = 2
_PICKING_FACTOR = 4.0


class Streams:
    """One target's appearance in RGB and in the second stream."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._spotter = Spotter(engine)
        self._order = list(engine.settings.streams)
        self._appearances: dict[Modality, Appearance] = {}
        self._since_refresh = 0
        self._misses: Counter[Modality] = Counter()  # Refreshes since each last showed the target
        self._parallax = Parallax()

    def pick(self, frame: Frame, click: Pixel) -> Box | None:
        """The box of the object under a click."""
        side = min(frame.size) / 4
        box = Box.from_center(*click, side, side)
        for _ in range(_PICKING_PASSES):
            larger = box.grown(1.25)
            search = Search(search_region(larger, _PICKING_FACTOR, frame.size), larger)
            found = _ranked(self._spotter.pick(self._views(frame, search), search, click))
            if not found:
                return None
            # What fills the region is more likely smoke or a wall than what the user meant.
            box = min(found, key=lambda each: each.box.area > search.region.area / 2).box
        return box

    def start(self, frame: Frame, search: Search) -> Sighting | None:
        """Learn the object in the expected box, from each stream that shows it."""
        found = list(self._spotter.outline(self._views(frame, search, [Modality.RGB]), search))
        if found and _confirms(found[0], search.expected):
            self._parallax.observe(frame, found[0])
        others = self._views(frame, search, set(self._order) - {Modality.RGB})
        found = _ranked([*found, *self._spotter.outline(others, search)])
        confirmed = [each for each in found if _confirms(each, search.expected)] or found[:1]
        if not confirmed:
            return None
        for sighting in confirmed:
            self._remember(sighting)
        self._lead_with(confirmed[0].stream)
        return confirmed[0]

    def look(
        self, frame: Frame, search: Search, is_pure: Callable[[Sighting], bool]
    ) -> list[Sighting]:
        """Search the leader, and the other stream if that is not enough. Best first."""
        sure: list[Sighting] = []
        doubtful: list[Sighting] = []
        for sighting in self._spotter.follow(self._known(frame, search, Appearance.recall), search):
            self._appearances[sighting.stream].advance()
            is_sound = sighting.score > 0 and is_pure(sighting)
            if is_sound and sighting.score >= _CONFIDENT:
                sure.append(sighting)
                if self._since_refresh < self._refresh_every:
                    break
            # Warm bodies look alike, so one must be just where expected to take over from RGB.
            elif is_sound or sighting.stream == Modality.RGB or not (sure or doubtful):
                doubtful.append(sighting)
        return _ranked(sure) + _ranked(doubtful)

    def glance(
        self, frame: Frame, search: Search, among: Iterable[Modality], *, as_marked: bool
    ) -> Sighting | None:
        """The best that these streams show. `as_marked` goes by the first template alone."""
        recall = Appearance.recall_first if as_marked else Appearance.recall
        found = _ranked(self._spotter.follow(self._known(frame, search, recall, among), search))
        return found[0] if found else None

    def hands_back_to_rgb(self, frame: Frame, search: Search) -> bool:
        """Whether RGB finds the target in the expected box, in which case it leads again."""
        found = self.glance(frame, search, [Modality.RGB], as_marked=False)
        if is_confirmed := found is not None and _confirms(found, search.expected):
            self._lead_with(Modality.RGB)
        return is_confirmed

    def keep_only_rgb(self) -> None:
        """The other stream may have learnt something else. It starts afresh at the next chance."""
        self._appearances = {Modality.RGB: self._appearances[Modality.RGB]}
        self._lead_with(Modality.RGB)
        self._since_refresh = self._refresh_every

    def learn(self, frame: Frame, search: Search, sightings: list[Sighting]) -> None:
        """Take the first of these sightings as the target, and those that confirm it."""
        best, *others = sightings
        self._lead_with(best.stream)
        if best.score < _MEMORABLE:
            return
        self._remember(best)
        for sighting in others:
            if _confirms(sighting, best.box):
                self._remember(sighting)
        self._since_refresh += 1
        if self._since_refresh > self._refresh_every:
            self._since_refresh = 0
            self._refresh(frame, search._replace(expected=best.box), sightings)

    def _refresh(self, frame: Frame, search: Search, sightings: list[Sighting]) -> None:
        """Align the streams, and teach anew one that does not know the target."""
        for sighting in sightings:
            if sighting.stream == Modality.RGB:
                self._parallax.observe(frame, sighting)
        other = self._order[-1]
        self._misses[other] += sightings[0].score >= UNHIDDEN_SCORE
        # It was blank, missing or misaligned at first, or has learnt what then stood in the way.
        is_misled = other != Modality.RGB and self._misses[other] > _MOST_MISSES
        if is_misled or other not in self._appearances:
            for sighting in self._spotter.outline(self._views(frame, search, [other]), search):
                if _confirms(sighting, search.expected):
                    self._appearances.pop(other, None)
                    self._remember(sighting)
            self._misses[other] = 0

    @property
    def _refresh_every(self) -> int:
        return _DEPTH_REFRESH_EVERY if self._order[-1] == Modality.DEPTH else _REFRESH_EVERY

    def _views(
        self, frame: Frame, search: Search, among: Container[Modality] = tuple(Modality)
    ) -> Iterator[View]:
        """Each stream that shows something in the region; the leader first."""

        @cache
        def patch(stream: Modality) -> Array | None:
            image, region = frame.images.get(stream), search.region
            if image is None:
                return None
            if stream == Modality.THERMAL:
                image = self._parallax.aligned(image, region)
                region = Box(0, 0, *size_of(image))
            return patch_of(image, stream, region, search.region.relative(search.expected))

        is_prompted = self._engine.spec.thermal_prompts
        second = self._engine.settings.modality if is_prompted else Modality.RGB
        yield from filter(None, (View.of(x, second, patch) for x in self._order if x in among))

    def _known(
        self,
        frame: Frame,
        search: Search,
        recall: Callable[[Appearance], Memory],
        among: Iterable[Modality] = Modality,
    ) -> Iterator[View]:
        for view in self._views(frame, search, self._appearances.keys() & among):
            if view.stream != Modality.DEPTH or not _is_worse_than_rgb(frame, search):
                yield view._replace(memory=recall(self._appearances[view.stream]))

    def _lead_with(self, leader: Modality) -> None:
        self._order.sort(key=lambda stream: stream != leader)

    def _remember(self, sighting: Sighting) -> None:
        self._misses[sighting.stream] = 0
        if known := self._appearances.get(sighting.stream):
            known.remember(sighting.estimate, sighting.score)
        else:
            self._appearances[sighting.stream] = Appearance(
                self._engine.spec, self._engine.settings.sampling, sighting.estimate, sighting.score
            )


def _is_worse_than_rgb(frame: Frame, search: Search) -> bool:
    """Among holes, an outline in depth is the sensor's and not the target's. Only dark is worse."""
    if frame.rgb is None or frame.depth is None:
        return False
    is_valid = valid_depth(frame.depth[search.expected.grown(1.5).slices(frame.size)][::4, ::4])
    if is_valid.sum() > _LEAST_DEPTH_SHARE * is_valid.size:
        return False
    return patch_of(frame.rgb, Modality.RGB, search.region) is not None


def _ranked(sightings: Iterable[Sighting]) -> list[Sighting]:
    """Those that found something, best first."""
    found = [each for each in sightings if each.score > 0]
    return sorted(found, key=lambda each: _HANDICAPS[each.stream] - each.score)


def _confirms(sighting: Sighting, box: Box) -> bool:
    return sighting.score >= _CONFIDENT and sighting.box.iou(box) >= _AGREEING_IOU
