"""What is trained and how, as a YAML file says it. Importing this does not import torch."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.settings import Settings, assignments, setting
from multimodal_tracker.models.registry import model_named
from multimodal_tracker.models.spec import Base, ModelSpec
from multimodal_tracker.recordings.settings import WantedModality

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.yaml"))}
_VERSION = "1"


@dataclass(frozen=True)
class Recipe(Settings):
    """The defaults are OSTrack's, which both papers build on."""

    model: str = setting("ostrack", "A name from `mmt info`.")
    modality: WantedModality = setting(
        WantedModality.RGB, "The stream beside RGB. auto, on SAM 2.1: each recording's own."
    )
    from_scratch: bool = setting(False, "Start from no weights at all.")
    random_prompts: bool = setting(False, "Start new prompts at random, not adding nothing.")
    tune_base: bool = setting(False, "Train the base even under prompts that would freeze it.")
    seed: int = setting(0, "Chooses the first weights and every sample.", (0, 2**31 - 1))

    epochs: int = setting(1, "Each ends in a validation.", (1, 10**6))
    epoch_samples: int = setting(60_000, "Samples drawn in an epoch.", (1, 10**9))
    two_frame_epochs: int = setting(0, "Last epochs, with two search frames.", (0, 10**6))
    batch: int = setting(32, "Samples in a step, over all processes.", (1, 10**5))

    base_rate: float = setting(4e-5, "AdamW's rate for the base, where it is trained.", (0, 1))
    prompt_rate: float = setting(4e-4, "Its rate for the prompts.", (0, 1))
    weight_decay: float = setting(1e-4, "Its weight decay.", (0, 1))
    cosine: bool = setting(False, "Warm the rates up, then lower them to 0.")
    gradient_clip: float = setting(0.1, "The gradient's greatest norm.", (1e-6, 1e6))
    giou_weight: float = setting(2.0, "The weight of the GIoU loss.", (0, 100))
    l1_weight: float = setting(5.0, "The weight of the L1 loss.", (0, 100))
    mixed_precision: bool = setting(True, "Use bfloat16 on a GPU that has it.")

    interval: int = setting(200, "The most frames in a sample; on SAM 2.1, in a step.", (1, 10**6))
    centre_jitter: float = setting(3.0, "The range of a search crop's shift, in sizes.", (0, 10))
    scale_jitter: float = setting(0.25, "The deviation of its log scale.", (0, 2))
    brightness_jitter: float = setting(0.2, "The greatest change of RGB's gain.", (0, 1))
    flip: bool = setting(True, "Mirror half of the samples.")

    @property
    def stream(self) -> Modality:
        """The modality of a model that is trained for just one."""
        return Modality(self.modality.value)

    @property
    def epoch_steps(self) -> int:
        return max(self.epoch_samples // self.batch, 1)

    @property
    def steps(self) -> int:
        return self.epochs * self.epoch_steps

    def searches_at(self, step: int) -> int:
        """How many search frames a sample has."""
        return 2 if step // self.epoch_steps >= self.epochs - self.two_frame_epochs else 1


def read_recipe(name: str, changes: str = "", variant: str = "") -> tuple[Recipe, ModelSpec]:
    """A built-in recipe or a file, with the user's `name=value` changes to it and to its model."""
    from multimodal_tracker.core.yamlfile import read_yaml

    path = BUILT_IN.get(name, Path(name))
    if not path.is_file():
        raise InputError(f"{name} is no file, and none of the recipes {', '.join(BUILT_IN)}")
    try:
        texts = read_yaml(path)
        if (version := texts.pop("version", _VERSION)) != _VERSION:
            raise InputError(f"its version is {version}, and this release reads {_VERSION}")
        of_model = texts.pop("variant", None) or {}
        recipe = Recipe().varied(_flat(texts) | assignments(changes))
        spec = model_named(recipe.model).varied(_flat(of_model) | assignments(variant))
    except InputError as error:
        raise InputError(f"cannot use the recipe {name}: {error}") from None
    if spec.base == Base.SAM2:
        return recipe, spec
    if recipe.modality == WantedModality.AUTO:
        raise InputError(f"{spec.name} is trained for one stream: set modality")
    if spec.pairs_streams and recipe.stream == Modality.RGB:
        raise InputError(f"{spec.name} needs a second stream: set modality")
    if spec.uses_points and recipe.stream != Modality.DEPTH:
        raise InputError(f"{spec.name} learns from depth, not from {recipe.modality}")
    return recipe, spec.varied({"trained_for": recipe.modality} if spec.prompts != "none" else {})


def _flat(texts: object) -> dict[str, str]:
    if not (isinstance(texts, dict) and all(isinstance(each, str) for each in texts.values())):
        raise InputError("each of its lines, and of those under variant, must be `name: value`")
    return texts
