"""What a user may choose about the scene."""

from __future__ import annotations

from dataclasses import dataclass

from multimodal_tracker.core.choices import Choice, Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.settings import Settings, setting


class Story(Choice):
    """What happens in the scene."""

    TOUR = "tour"
    EASY = "easy"
    BLACKOUT = "blackout"
    CROWD = "crowd"
    EXIT = "exit"


@dataclass(frozen=True)
class SceneSettings(Settings):
    """Which scene is rendered, and how finely."""

    story: Story = setting(
        Story.TOUR,
        "tour: a twin, an occluder and dim light. easy: none of them. blackout: no light at all "
        "for five seconds. crowd: five identical workers cross. exit: the target passes at 2 m, "
        "and leaves the view to each side.",
    )
    seed: int = setting(0, "Chooses the layout, the colours and the paths.", (0, 2**31 - 1))
    width: int = setting(640, "Image width in pixels.", (32, 3840))
    height: int = setting(360, "Image height in pixels.", (32, 2160))
    length: int = setting(180, "Number of frames. The action repeats every 12 s.", (1, 100_000))
    fps: float = setting(15.0, "Frames a second.", (0.1, 240.0))
    modality: Modality = setting(Modality.THERMAL, "The stream to track on: thermal, depth or rgb.")
    whole: bool = setting(False, "True boxes take in the target's hidden parts too.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.modality == Modality.EVENT:
            raise InputError("the rendered scene has no event camera: choose rgb, thermal or depth")
