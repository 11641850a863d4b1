"""The closed sets of names that users choose from."""

from enum import Enum


class Choice(str, Enum):
    """An enum whose members equal, and print as, their values."""

    def __str__(self) -> str:
        return str(self.value)


class Modality(Choice):
    """A kind of image stream; also, the stream that a tracker uses beside RGB."""

    RGB = "rgb"
    THERMAL = "thermal"
    DEPTH = "depth"
    EVENT = "event"


class Backend(Choice):
    """How the network runs."""

    AUTO = "auto"
    EAGER = "eager"
    ONNX = "onnx"
    ONNX_INT8 = "onnx-int8"
    ONNX_CUDA = "onnx-cuda"
    TENSORRT = "tensorrt"
    CUDA_GRAPH = "cuda-graph"


class Sampling(Choice):
    """How templates are drawn from memory (PromptTrack, section 3.2)."""

    UNIFORM = "uniform"
    LAST = "last"
    TOP = "top"
