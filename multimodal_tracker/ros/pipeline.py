"""Everything that exists only while the node is active, wired from inputs to outputs."""

from __future__ import annotations

from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node

from multimodal_tracker.core.choices import Modality
from multimodal_tracker.ros.follower import Follower
from multimodal_tracker.ros.health import Health
from multimodal_tracker.ros.inputs import CameraInputs, TargetInputs
from multimodal_tracker.ros.outputs import Outputs, Publishers
from multimodal_tracker.ros.problems import Problems
from multimodal_tracker.ros.result import Result
from multimodal_tracker.ros.settings import NodeSettings
from multimodal_tracker.ros.timeline import Timeline
from multimodal_tracker.ros.transforms import Transforms
from multimodal_tracker.ros.views import ViewMaker
from multimodal_tracker.ros.worker import Worker
from multimodal_tracker.sensors.assembly import FrameAssembler

if TYPE_CHECKING:
    from multimodal_tracker.tracking.tracker import Tracker


class Pipeline:
    """The executor pairs messages, the worker decodes and answers each; the network corrects."""

    def __init__(
        self, node: Node, tracker: Tracker, settings: NodeSettings, publishers: Publishers
    ) -> None:
        modality, logger = tracker.settings.modality, node.get_logger()
        problems = Problems(logger.warning)
        topics = {each: node.resolve_topic_name(f"{each}/image") for each in Modality}
        self._outputs = Outputs(publishers, settings, modality)
        with ExitStack() as stack:
            transforms = stack.enter_context(closing(Transforms(node)))
            assembler = FrameAssembler(settings, transforms.lookup, topics)
            views = ViewMaker(assembler, modality, transforms, settings.fixed_frame, problems)
            timeline = Timeline(settings.every_frame)
            follower = partial(
                Follower, tracker, timeline, views.view_of, self._publish, logger.info, problems
            )
            self.worker = stack.enter_context(closing(Worker(follower, problems)))
            cameras = CameraInputs(
                node, settings, modality, assembler.camera_info, self.worker.submit
            )
            self._cameras = stack.enter_context(closing(cameras))
            targets = TargetInputs(node, modality, transforms.lookup, self.worker.request)
            self.targets = stack.enter_context(closing(targets))
            self._health = Health(cameras, targets, self.worker, settings, problems, logger)
            targets.set_box(settings.target_box)
            targets.set_class(settings.target_class)
            self.close = stack.pop_all().close

    def poll(self) -> None:
        self._cameras.poll()
        self.targets.poll()

    def report(self) -> list[DiagnosticStatus]:
        return self._health.report()

    def _publish(self, result: Result) -> None:
        self._outputs.publish(result)
        self._health.note(result)
        self._outputs.picture(result)
