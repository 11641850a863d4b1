"""How a run uses the machine. None of this changes what is learnt."""

from __future__ import annotations

from dataclasses import dataclass

from multimodal_tracker.core.settings import Settings, setting


@dataclass(frozen=True)
class MachineSettings(Settings):
    device: str = setting("auto", "auto, cpu, cuda or cuda:N. Under torchrun, a GPU a process.")
    workers: int = setting(2, "Processes that prepare samples, for each that trains.", (0, 256))
    preload: bool = setting(False, "Decode every frame once and keep it in memory.")
    cache: str = setting("", "SAM 2.1: a folder for the base's features. Empty: in --out.")
    save_every: int = setting(500, "Steps between checkpoints.", (1, 10**9))
