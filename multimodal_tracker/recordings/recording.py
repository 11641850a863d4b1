"""What every source of frames offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from multimodal_tracker.core.arrays import Array, Mask
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.core.frame import Frame

DEFAULT_FPS = 30.0
# A truth file whose heading holds these words was written by a model.
MODEL_LABELLED = "model-labelled"


@dataclass(frozen=True, eq=False)
class Truth:
    """Where the target is in each of a recording's N frames.

    Attributes:
        boxes: (N, 4) as x, y, w, h; NaN where the target is absent or the frame has no label.
            Empty boxes stay as the data set has them, since protocols treat them differently.
        positions: (N, 3) in metres in the optical frame; NaN where unknown.
        unlabelled: (N,), the frames about which nothing is known. None: all have a label.
        stream_boxes: The visible and the infrared boxes, each (N, 4), where both were labelled.
        tags: For each per-frame attribute, such as occlusion, the frames (N,) that have it.
        model_labelled: Whether a model drew the boxes.
        layout: The family of data sets whose files these were: rgbt (LasHeR, RGBT234, RGBT210),
            gtot, vtuav, visevent, vot (also DepthTrack, CDTB, LaSOT) or otb. Else empty.
    """

    boxes: Array
    positions: Array | None = None
    unlabelled: Mask | None = None
    stream_boxes: tuple[Array, ...] = ()
    tags: Mapping[str, Mask] = field(default_factory=dict)
    model_labelled: bool = False
    layout: str = ""

    @property
    def visible(self) -> Mask:
        """(N,), the frames with a box that covers something."""
        return np.asarray((self.boxes[:, 2:] > 0).all(axis=1))


class Recording(ABC):
    """A finite stream of frames that can be played any number of times, one at a time.

    Attributes:
        name: For reports and file names.
        modality: The stream beside RGB, or RGB if there is none.
        fps: The nominal frame rate.
        truth: The labels, if there are any.
    """

    name: str
    modality: Modality = Modality.RGB
    fps: float = DEFAULT_FPS
    truth: Truth | None = None

    @abstractmethod
    def __len__(self) -> int:
        """The number of frames."""

    @abstractmethod
    def frames(self) -> Iterator[Frame]:
        """Decode the frames one by one, each with its stamp."""

    def frame(self, index: int) -> Frame:
        """What `frames` gives at that index. Forked processes may call it on a shared recording."""
        return next(islice(self.frames(), range(len(self))[index], None))

    def stamp_at(self, index: int) -> float:
        """A stamp for sources that have none.

        It survives a trip through a bag: whole nanoseconds, and never zero, which ROS reads as
        "no stamp".
        """
        return round((index + 1) * 10**9 / self.fps) / 10**9
