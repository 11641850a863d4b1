"""What happens: who walks where, how the camera moves and when the lights are out."""

from __future__ import annotations

import math

import numpy as np

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.recordings.scene.mesh import Mesh, placement, unit
from multimodal_tracker.recordings.scene.person import Outfit, Person
from multimodal_tracker.recordings.scene.settings import Story

PERIOD = 12.0  # seconds after which everything repeats
_STRIDE = 1.35
_DARKNESS = {Story.TOUR: 0.03, Story.BLACKOUT: 0.0}
_LANES = (-1.6, -0.6, 0.4, 1.4, 2.4)


class Walk:
    """One lap of an ellipse in each period, at a steady pace.

    `start` is in laps from the point nearest the camera; `direction` 1 is anticlockwise.
    """

    def __init__(self, center: Array, radii: Array, start: float, direction: int) -> None:
        angles = np.linspace(0, math.tau, 721)
        self._path = complex(*center) + radii[0] * np.sin(angles) - 1j * radii[1] * np.cos(angles)
        walked = np.abs(np.diff(self._path, prepend=self._path[0])).cumsum()
        self._laps = walked / walked[-1]
        self._start, self._direction = start, direction
        self.strides = round(walked[-1] / _STRIDE)  # whole, so that the gait repeats too

    def pose(self, seconds: float) -> Array:
        laps = self._start + self._direction * (seconds / PERIOD + np.array([-0.01, 0, 0.01]))
        before, here, after = np.interp(laps % 1, self._laps, self._path)
        return placement(here.real, here.imag, 0, (0, 0, float(np.angle(after - before))))


def _circling(rng: np.random.Generator) -> list[tuple[Person, Walk]]:
    """The target circles the middle, a twin circles the other way, and a third worker is behind."""
    direction = int(rng.choice((-1, 1)))
    radii = rng.uniform((2.3, 1.55), (2.7, 1.75))
    start = -direction * rng.uniform(0.1, 0.16)
    meeting = rng.uniform(0.17, 0.27)  # in periods; the two pass again half a period later
    walks = [
        Walk(np.zeros(2), radii, start, direction),
        Walk(np.zeros(2), radii + 0.75, start + 2 * direction * meeting, -direction),
        Walk(rng.uniform((-1, 4.3), (1, 4.7)), np.array([2.8, 0.9]), rng.random(), direction),
    ]
    uniform = Outfit.random(rng)
    people = [Person(rng, outfit) for outfit in (uniform, uniform, Outfit.random(rng))]
    return list(zip(people, walks, strict=True))


def _pacing(rng: np.random.Generator) -> list[tuple[Person, Walk]]:
    """Copies of one worker pace to and fro, each in a lane of their own."""
    person = Person(rng, Outfit.random(rng))

    def walk(lane: float) -> Walk:
        middle, radii = rng.uniform((-0.5, lane, 1.6, 0.2), (0.5, lane, 2.4, 0.25)).reshape(2, 2)
        return Walk(middle, radii, rng.random(), int(rng.choice((-1, 1))))

    return [(person, walk(lane)) for lane in rng.permutation(_LANES)]


class Action:
    """One story, with the chance details that the generator gives it."""

    def __init__(self, rng: np.random.Generator, story: Story = Story.TOUR) -> None:
        self._cast = _pacing(rng) if story == Story.CROWD else _circling(rng)
        if story in (Story.EASY, Story.BLACKOUT):
            del self._cast[1]  # The twin
        self._camera_home = rng.uniform((-0.8, -6.4, 1.35), (0.8, -6.0, 1.8))
        self._is_held = story == Story.EXIT
        if self._is_held:
            lane = np.add(self._camera_home[:2], (0, 2.2))
            walk = Walk(lane, np.array([3.0, 0.2]), 0.0, int(rng.choice((-1, 1))))
            self._cast[:2] = [(self._cast[0][0], walk)]
        self._camera_phases = rng.uniform(0, math.tau, 3)
        off = rng.uniform(3.2, 4.0)
        on = off + rng.uniform(2.0, 2.4)
        if story == Story.BLACKOUT:
            off, on = off - 1.5, off + 3.5
        self._darkness = _DARKNESS.get(story, 1.0)
        self._switching = (off, off + 0.2, on, on + 0.4)

    def people(self, seconds: float) -> list[Mesh]:
        """The target comes first."""
        return [
            person.posed(walk.strides * seconds / PERIOD).moved(walk.pose(seconds))
            for person, walk in self._cast
        ]

    def camera_pose(self, seconds: float) -> Array:
        """(4, 4) from the optical frame to the world. It drifts, and pans loosely on the target."""
        waves = np.sin(math.tau * seconds / PERIOD * np.array([1, 2, 5]) + self._camera_phases)
        eye = self._camera_home + waves * (1.1, 0.3, 0.02)
        aim = self._cast[0][1].pose(seconds - 0.4)[:3, 3] * (0.55, 0.2, 0) + (0, 0, 1.25)
        if self._is_held:
            eye = self._camera_home + waves * 0.03
            aim = np.add(eye, (0, 2, -0.4))
        forward = unit(aim - eye)
        right = unit(np.cross(forward, (0.006 * waves[2], 0, 1)))
        pose = np.eye(4)
        pose[:3] = np.column_stack([right, np.cross(forward, right), forward, eye])
        return pose

    def brightness(self, seconds: float) -> float:
        """1 with the lights on, and nearly 0 with them out."""
        levels = (1, self._darkness, self._darkness, 1)
        return float(np.interp(seconds % PERIOD, self._switching, levels))
