"""Settings are frozen dataclasses; ROS parameters, command flags and their docs come from them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, TypeVar

from multimodal_tracker.core.choices import Backend, Choice, Modality, Sampling
from multimodal_tracker.core.errors import InputError

T = TypeVar("T")
S = TypeVar("S", bound="Settings")

_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number"}


class Setting(NamedTuple):
    """One field of a `Settings` class. Its type is that of its default."""

    name: str
    default: Any
    description: str
    limits: tuple[float, float] | None

    @property
    def choices(self) -> list[str]:
        """The allowed names; empty unless the setting is a `Choice`."""
        if isinstance(self.default, Choice):
            return [str(choice) for choice in type(self.default)]
        return []

    def checked(self, value: Any) -> Any:
        """The value as the setting's own type, or an `InputError`."""
        if self.choices:
            if value not in self.choices:
                allowed = ", ".join(self.choices)
                raise InputError(f"{self.name} must be one of {allowed}, not {value!r}")
            return type(self.default)(value)
        if self.limits is not None and not self.limits[0] <= value <= self.limits[1]:
            low, high = self.limits
            raise InputError(f"{self.name} must be from {low:g} to {high:g}, not {value:g}")
        return value

    def parsed(self, text: str) -> Any:
        """The value that a user wrote out, or an `InputError`."""
        kind = type(self.default)
        if kind not in _KINDS:
            return text
        try:
            return _TRUTHS[text.lower()] if kind is bool else kind(text)
        except (KeyError, ValueError):
            raise InputError(f"{self.name} must be {_KINDS[kind]}, not {text!r}") from None


def assignments(text: str) -> dict[str, str]:
    """`name=value,name=value` as a mapping."""
    pairs = [part.partition("=") for part in text.split(",") if part.strip()]
    if not all(sign for _, sign, _ in pairs):
        raise InputError(f"{text!r} must be written as name=value,name=value")
    return {name.strip(): value.strip() for name, _, value in pairs}


def setting(default: T, description: str, limits: tuple[float, float] | None = None) -> T:
    """Declare a field of a `Settings` class."""
    return field(default=default, metadata={"description": description, "limits": limits})


@dataclass(frozen=True)
class Settings:
    """The base of described, validated settings."""

    @classmethod
    def describe(cls) -> list[Setting]:
        return [Setting(each.name, each.default, **each.metadata) for each in fields(cls)]

    def varied(self: S, texts: Mapping[str, str]) -> S:
        """A copy with some settings changed to values that a user wrote out."""
        known = {each.name: each for each in self.describe()}
        for name in texts:
            if name not in known:
                raise InputError(f"there is no setting {name!r}; there are {', '.join(known)}")
        return replace(self, **{name: known[name].parsed(text) for name, text in texts.items()})

    def as_texts(self) -> dict[str, str]:
        """What `varied` takes to make these settings again."""
        return {each.name: str(getattr(self, each.name)) for each in self.describe()}

    def __post_init__(self) -> None:
        for each in self.describe():
            object.__setattr__(self, each.name, each.checked(getattr(self, each.name)))


@dataclass(frozen=True)
class TrackerSettings(Settings):
    """Which model tracks, on what, and how."""

    model: str = setting(
        "auto", "A name from `mmt info`. auto: the weights' own model, else fast or accurate."
    )
    modality: Modality = setting(Modality.RGB, "The stream to use beside RGB.")
    weights: str = setting(
        "", "Weights from `mmt train`, or a base's checkpoint. Empty: the hub's SAM 2.1."
    )
    variant: str = setting("", "Changes to the model, such as templates=1,temporal_tokens=0.")
    device: str = setting("auto", "auto, cpu, cuda or cuda:N.")
    backend: Backend = setting(
        Backend.AUTO, "How the network runs. auto: a CUDA graph on a GPU, else ONNX Runtime."
    )
    threads: int = setting(
        0, "CPU threads for the network. 0: every core, or half in the live node.", (0, 256)
    )
    sampling: Sampling = setting(Sampling.UNIFORM, "How older templates are drawn from memory.")
    attention: bool = setting(False, "prompttrack: show where its temporal tokens look.")
    max_coast: float = setting(
        0.5, "Seconds for which an unseen target is predicted before it is lost.", (0.0, 10.0)
    )

    @property
    def streams(self) -> tuple[Modality, ...]:
        """RGB, and the second stream if there is one."""
        return tuple(dict.fromkeys([Modality.RGB, self.modality]))
