"""All that defines a model but its weights. Importing this does not import torch."""

from __future__ import annotations

from dataclasses import dataclass

from multimodal_tracker.core.choices import Choice, Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.settings import Settings, setting


class Base(Choice):
    """A pretrained RGB tracker."""

    SAM2 = "sam2"
    OSTRACK = "ostrack"
    MIXFORMER = "mixformer"
    STARK = "stark"


class Prompts(Choice):
    """Whose prompts are added to the base."""

    NONE = "none"
    PROMPTTRACK = "prompttrack"
    THREE_DPT = "3dpt"


class Origin(Choice):
    """What 3D points are measured from."""

    TARGET = "target"
    CAMERA = "camera"


@dataclass(frozen=True)
class ModelSpec(Settings):
    """A base, its crops and its prompts. The defaults are OSTrack-256's and the papers'."""

    name: str = setting("ostrack", "What `mmt info` and reports call the model.")
    base: Base = setting(Base.OSTRACK, "The RGB tracker.")
    prompts: Prompts = setting(Prompts.NONE, "The paper whose prompts are added.")
    trained_for: Modality = setting(Modality.RGB, "The stream that the prompts were trained on.")

    search_size: int = setting(256, "The search crop's side in pixels.", (32, 1344))
    search_factor: float = setting(4.0, "Its side in the image, in target sizes.", (1.5, 10))
    template_size: int = setting(128, "A template's side in pixels.", (16, 512))
    template_factor: float = setting(2.0, "Its side in the image, in target sizes.", (1, 10))
    templates: int = setting(1, "Templates that a step sees.", (1, 16))
    recent_templates: int = setting(0, "SAM 2.1: how many of them are the newest.", (0, 6))
    head: bool = setting(False, "SAM 2.1: take the box from the trained head, not from the mask.")
    thermal_prompts: bool = setting(False, "SAM 2.1: show the head thermal or events.")
    depth_prompts: bool = setting(False, "SAM 2.1: show the head the point cloud.")
    update_interval: int = setting(
        0, "MixFormer, STARK: frames between new online templates. 0: never.", (0, 10**6)
    )
    score_branch: bool = setting(True, "MixFormer, STARK: score the box. Without it, 1.")

    width: int = setting(768, "OSTrack: the transformer's channels.", (16, 2048))
    depth: int = setting(12, "OSTrack: its layers.", (1, 48))
    heads: int = setting(12, "OSTrack: its attention heads.", (1, 32))
    patch: int = setting(16, "OSTrack: a token's side in pixels.", (4, 32))
    head_width: int = setting(256, "OSTrack: the centre head's channels.", (8, 1024))
    elimination: bool = setting(False, "OSTrack: drop unlikely search tokens on the way.")

    temporal_tokens: int = setting(4, "PromptTrack: streaming tokens for each stream.", (0, 64))
    spatial_every: int = setting(3, "PromptTrack: layers to each MSP block. 0: none.", (0, 48))
    specific: bool = setting(True, "PromptTrack: prompt with specific, not common, information.")

    points: bool = setting(True, "3DPT: embed points, not the depth image.")
    neighbours: int = setting(16, "3DPT: edges from each point. 0: the 2D prompt block.", (0, 64))
    origin: Origin = setting(Origin.TARGET, "3DPT: what points are measured from.")
    in_resnet: bool = setting(False, "3DPT on STARK: prompt the ResNet, not the transformer.")

    def __post_init__(self) -> None:
        super().__post_init__()
        is_sam2, is_ostrack = self.base == Base.SAM2, self.base == Base.OSTRACK
        grain = 224 if is_sam2 else self.patch if is_ostrack else 16
        rules = {
            f"search_size must be a multiple of {grain}": self.search_size % grain,
            f"template_size must be a multiple of {grain}": not is_sam2
            and self.template_size % grain,
            "width must be a multiple of heads": self.width % self.heads,
            "recent_templates must be fewer than templates": self.recent_templates
            >= self.templates,
            "sam2 takes at most 7 templates": is_sam2 and self.templates > 7,
            "mixformer and stark take 2 templates": not (is_sam2 or is_ostrack)
            and self.templates != 2,
            "update_interval is for mixformer and stark": (is_sam2 or is_ostrack)
            and self.update_interval,
            "PromptTrack's prompts fit ostrack": self.pairs_streams and not is_ostrack,
            "sam2's prompts are thermal_prompts and depth_prompts": is_sam2 and self.uses_points,
            "head is for sam2": self.head and not is_sam2,
            "elimination needs ostrack on one stream with one template": self.elimination
            and (not is_ostrack or self.pairs_streams or self.templates > 1),
        }
        for rule, is_broken in rules.items():
            if is_broken:
                raise InputError(f"{self.name}: {rule}")

    @property
    def pairs_streams(self) -> bool:
        """Whether the network takes the second stream's pictures beside RGB."""
        return self.prompts == Prompts.PROMPTTRACK

    @property
    def uses_points(self) -> bool:
        return self.prompts == Prompts.THREE_DPT

    def prompts_for(self, modality: Modality) -> Prompts:
        """Whose prompts are at work when that stream is beside RGB."""
        if not self.head or modality == Modality.RGB:
            return self.prompts
        if modality == Modality.DEPTH:
            return Prompts.THREE_DPT if self.depth_prompts else Prompts.NONE
        return Prompts.PROMPTTRACK if self.thermal_prompts else Prompts.NONE

    @property
    def renews_templates(self) -> bool:
        """Whether later views of the target join the first, for a base that answers with a box."""
        return self.templates > 1 if self.base == Base.OSTRACK else self.update_interval > 0

    @property
    def starts_as_base(self) -> bool:
        """Whether, with untrained prompts, it tracks exactly as its base does."""
        adds_tokens = self.temporal_tokens > 0 or self.templates > 1
        return not (self.base == Base.OSTRACK and self.pairs_streams and adds_tokens)
