"""The models that users can name. Importing this does not import torch."""

from __future__ import annotations

from dataclasses import dataclass, replace

from multimodal_tracker.core.errors import InputError
from multimodal_tracker.models.spec import Base, ModelSpec, Prompts

AUTO = "auto"


@dataclass(frozen=True)
class Download:
    """A file on the Hugging Face hub, and what it must be."""

    repository: str
    revision: str
    filename: str
    sha256: str


@dataclass(frozen=True)
class Source:
    """Where a base's weights are published. Without a `download`, users fetch them by hand."""

    title: str
    address: str
    licence: str
    download: Download | None = None


SAM2_TINY = Download(
    repository="facebook/sam2.1-hiera-tiny",
    revision="de431c4043854a71d8101e17995dfe596bf101a5",
    filename="model.safetensors",
    sha256="48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
)
SOURCES = {
    Base.SAM2: Source("SAM 2.1", SAM2_TINY.repository, "Apache-2.0", SAM2_TINY),
    Base.OSTRACK: Source("OSTrack", "github.com/botaoye/OSTrack", "MIT"),
    Base.MIXFORMER: Source("MixFormer", "github.com/MCG-NJU/MixFormer", "MIT"),
    Base.STARK: Source("STARK", "github.com/researchmm/Stark", "MIT"),
}

# The thermal prompts are shipped but off: see docs/model_card.md.
FAST = ModelSpec(
    "fast",
    Base.SAM2,
    search_size=224,
    search_factor=3.5,
    templates=4,
    recent_templates=1,
    head=True,
    depth_prompts=True,
)
ACCURATE = replace(
    FAST, name="accurate", search_size=448, search_factor=5.0, templates=6, recent_templates=2
)
OSTRACK = ModelSpec("ostrack")
MIXFORMER = ModelSpec(
    "mixformer",
    Base.MIXFORMER,
    search_size=320,
    search_factor=4.55,
    templates=2,
    update_interval=200,
)
STARK = replace(MIXFORMER, name="stark", base=Base.STARK, search_factor=5.0)
MODELS = {
    spec.name: spec
    for spec in (
        FAST,
        ACCURATE,
        replace(OSTRACK, name="prompttrack", prompts=Prompts.PROMPTTRACK, templates=4),
        *(
            replace(base, name=f"3dpt-{base.name}", prompts=Prompts.THREE_DPT, update_interval=0)
            for base in (OSTRACK, MIXFORMER, STARK)
        ),
        OSTRACK,
        replace(OSTRACK, name="ostrack-ce", elimination=True),
        MIXFORMER,
        STARK,
    )
}


def model_named(name: str) -> ModelSpec:
    if name not in MODELS:
        raise InputError(f"model must be one of {', '.join([AUTO, *MODELS])}, not {name!r}")
    return MODELS[name]
