"""What messages cannot say about themselves."""

from dataclasses import dataclass

from multimodal_tracker.core.settings import Settings, setting


@dataclass(frozen=True)
class SensorSettings(Settings):
    """How the second stream is read; shared by the node and by recordings."""

    depth_scale: float = setting(
        0.0, "Metres per depth unit. 0: millimetres for integers, metres for floats.", (0.0, 1000.0)
    )
    depth_registered: bool = setting(
        False, "Take depth as registered to RGB, whatever its frame and camera info say."
    )
    calibration: str = setting(
        "", "The file from mmt calibrate that aligns thermal to RGB. Empty: they are aligned."
    )
