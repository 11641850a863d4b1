"""From a pair of messages to the frame that the tracker sees."""

from __future__ import annotations

from dataclasses import replace

from std_msgs.msg import Header

from multimodal_tracker.core.arrays import Array
from multimodal_tracker.core.choices import Modality
from multimodal_tracker.ros.geometry import time_message
from multimodal_tracker.ros.pair import Pair, View
from multimodal_tracker.ros.problems import Problems
from multimodal_tracker.ros.transforms import Transforms
from multimodal_tracker.sensors.assembly import FrameAssembler
from multimodal_tracker.sensors.stamps import NANOSECONDS


class ViewMaker:
    """Decodes pairs, with the bag reader's assembler, and finds the camera's pose for each."""

    def __init__(
        self,
        assembler: FrameAssembler,
        modality: Modality,
        transforms: Transforms,
        fixed_frame: str,
        problems: Problems,
    ) -> None:
        self._assembler, self._modality, self._problems = assembler, modality, problems
        self._transforms, self._fixed_frame = transforms, fixed_frame
        self._rgb_frame_id = ""

    def view_of(self, pair: Pair) -> View:
        """An image that is unusable is left out of the frame, and noted as a problem."""
        streams = [(self._modality, pair.second), (Modality.RGB, pair.rgb)]
        messages = {stream: message for stream, message in streams if message is not None}
        frame, problems = self._assembler.assemble(messages, pair.stamp / NANOSECONDS)
        for line in problems:
            self._problems.note(line)
        if frame.rgb is not None:
            self._rgb_frame_id = pair.rgb.header.frame_id
        # Results are in RGB's pixels and axes, also while RGB is out.
        frame_id = self._rgb_frame_id or (pair.rgb or pair.second).header.frame_id
        if self._fixed_frame and frame.images:
            frame = replace(frame, camera_pose=self._pose(frame_id, pair.stamp))
        header = Header(stamp=time_message(pair.stamp), frame_id=frame_id)
        return View(pair.stamp, pair.received, header, frame)

    def _pose(self, frame_id: str, stamp: int) -> Array | None:
        pose = self._transforms.lookup(self._fixed_frame, frame_id, stamp)
        if pose is None:
            self._problems.note(
                f"no transform from {frame_id!r} to fixed_frame {self._fixed_frame!r} at the "
                "image's stamp, so no odometry, TF or trail"
            )
        return pose
