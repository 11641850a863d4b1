"""The node's own parameters. The others are `TrackerSettings`."""

from __future__ import annotations

from dataclasses import dataclass

from multimodal_tracker.core.box import Box
from multimodal_tracker.core.numberfile import parse_numbers
from multimodal_tracker.core.settings import setting
from multimodal_tracker.sensors.settings import SensorSettings

MAX_TARGETS = 8
MAX_ID_LENGTH = 64
QUEUE_LENGTH = 64
LIVE_PARAMETERS = {"target_box", "target_class"}


@dataclass(frozen=True)
class NodeSettings(SensorSettings):
    """What to follow, how frames are paired and queued, and what is published."""

    autostart: bool = setting(True, "Configure and activate without a lifecycle manager.")
    target_box: str = setting("", "X,Y,W,H in pixels: the target on the first image.")
    target_class: str = setting("", "While idle, follow the most central detection of this class.")
    every_frame: bool = setting(False, "Run the network on every frame, however late. For bags.")
    slop: float = setting(
        0.0, "Seconds by which a pair's stamps may differ. 0: half a frame period.", (0.0, 1.0)
    )
    stamp_offset: float = setting(0.0, "Seconds added to the second stream's stamps.", (-4e9, 4e9))
    stream_timeout: float = setting(
        0.5, "Seconds of silence after which one stream goes on without the other.", (0.01, 60.0)
    )
    fixed_frame: str = setting(
        "", "The frame of odometry, TF and trails; odom on a robot that moves. Empty: the camera's."
    )
    target_frame: str = setting("target", "The target's TF frame. Empty: publish no TF.")
    cloud_points: int = setting(20000, "About the most points in a published cloud.", (1, 10**7))
    trail_length: int = setting(150, "How many past positions the trail shows.", (0, 10**4))

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_box(self.target_box)


def parse_box(text: str) -> Box | None:
    """X,Y,W,H as a box, and an empty text as None."""
    return Box(*parse_numbers(text, "target_box", "X,Y,W,H")) if text else None
