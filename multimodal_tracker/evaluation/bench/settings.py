"""What `mmt bench` times."""

from __future__ import annotations

import re
from dataclasses import dataclass

from multimodal_tracker.core.box import Size
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.limits import check_image_size
from multimodal_tracker.core.settings import Settings, setting


@dataclass(frozen=True)
class BenchSettings(Settings):
    """Lists are separated by commas, and every combination of them is timed."""

    models: str = setting("fast", "Names from `mmt info`, or all. The papers' get seeded weights.")
    modalities: str = setting("", "Empty: rgb, thermal and depth, where the model uses them.")
    backends: str = setting("auto,eager", "How the network runs.")
    interfaces: str = setting("library", "library, command, and node, which needs ROS 2.")
    sizes: str = setting("640x480,1920x1080", "The frames' sizes.")
    frames: int = setting(40, "Frames that are timed in each case.", (1, 10_000))
    rounds: int = setting(1, "Turns that each case gets. Its fastest counts.", (1, 100))
    reference: str = setting("ostrack", "A model to time in eager PyTorch beside them, or none.")
    nanotrack: str = setting("", "NanoTrack's folder, to time it too.")
    weights: str = setting("", "SAM 2.1's weights. Empty: the hub's.")
    device: str = setting("auto", "auto, cpu, cuda or cuda:N.")
    threads: int = setting(0, "CPU threads for the network. 0: as when tracking.", (0, 256))

    @property
    def image_sizes(self) -> list[Size]:
        sizes = []
        for text in listed(self.sizes):
            if not re.fullmatch(r"\d{2,9}x\d{2,9}", text):
                raise InputError(f"a size is written as 640x480, not as {text!r}")
            sizes.append(Size(*map(int, text.split("x"))))
            check_image_size(*sizes[-1])
        return sizes


def listed(text: str) -> list[str]:
    return list(dict.fromkeys(part.strip().lower() for part in text.split(",")))
