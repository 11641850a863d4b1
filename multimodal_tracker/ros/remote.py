"""A running tracker node, seen from another node in its namespace."""

from __future__ import annotations

from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter, parameter_value_to_python
from vision_msgs.msg import Detection2D, Detection2DArray

from multimodal_tracker.core.errors import InputError, TrackerError
from multimodal_tracker.core.track import Status, Track
from multimodal_tracker.ros.follower import REFUSED
from multimodal_tracker.ros.messages import values_of
from multimodal_tracker.ros.parameters import settings_from
from multimodal_tracker.ros.running import Spinner
from multimodal_tracker.ros.settings import QUEUE_LENGTH, NodeSettings
from multimodal_tracker.ros.targets import box_of
from multimodal_tracker.sensors.stamps import to_nanoseconds

PATIENCE_SECONDS = 60.0
_SERVICES = {
    "get_parameters": GetParameters,
    "set_parameters_atomically": SetParametersAtomically,
    "change_state": ChangeState,
}


class Answer(NamedTuple):
    """What the node published on one frame, and the seconds that it took."""

    track: Track
    seconds: float


class RemoteTracker:
    """Starts the node through its services, and collects what it publishes.

    Attributes:
        answers: By the frame's stamp, in the order of arrival. Idle frames have none.
        newest: The newest stamp that the node has dealt with, idle or not.
        provenance: The node's resolved settings and weight hash.
    """

    def __init__(self, node: Node, spinner: Spinner) -> None:
        self.answers: dict[int, Answer] = {}
        self.newest = -1
        self.provenance: dict[str, str] = {}
        self.target = node.create_publisher(Detection2D, "tracker/target", 1)
        self._spinner, self._name = spinner, node.resolve_topic_name("tracker")
        self._state = ""
        self._statuses: dict[int, Any] = {}
        self._detections: dict[int, Any] = {}
        self._clients = {
            n: node.create_client(kind, f"tracker/{n}") for n, kind in _SERVICES.items()
        }
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        depth = 2 * QUEUE_LENGTH
        node.create_subscription(DiagnosticArray, "tracker/status", self._on_status, depth)
        node.create_subscription(Detection2DArray, "tracker/detections", self._on_detections, depth)

    def wait(self, condition: Any, what: str) -> None:
        if not self._spinner.until(condition, PATIENCE_SECONDS):
            raise TrackerError(f"{self._name} did not {what} within {PATIENCE_SECONDS:g} s")

    def answers_within(self, seconds: float) -> bool:
        before = self.newest, len(self.answers)
        return self._spinner.until(lambda: (self.newest, len(self.answers)) != before, seconds)

    def settings(self) -> NodeSettings:
        self.wait(lambda: self._state, "appear")
        names = [each.name for each in NodeSettings.describe()]
        values = map(parameter_value_to_python, self._call("get_parameters", names=names).values)
        return settings_from(NodeSettings, dict(zip(names, values, strict=True)))

    def start(self, **changes: Any) -> None:
        """Set parameters, then configure and activate."""
        parameters = [Parameter(k, value=v).to_parameter_msg() for k, v in changes.items()]
        result = self._call("set_parameters_atomically", parameters=parameters).result
        if not result.successful:
            raise InputError(result.reason)
        for label in ("configure", "activate"):
            if not self._call("change_state", transition=Transition(label=label)).success:
                raise TrackerError(f"{self._name} could not {label}; its log says why")
        self.wait(lambda: self._state == "active" and self.target.get_subscription_count(), "start")

    def _call(self, name: str, **fields: Any) -> Any:
        client = self._clients[name]
        self.wait(client.service_is_ready, f"offer {name}")
        future = client.call_async(_SERVICES[name].Request(**fields))
        # Configuring may download the model, which takes as long as it takes.
        self._spinner.until(lambda: future.done() or not client.service_is_ready())
        if not future.done():
            raise TrackerError(f"{self._name} has gone")
        return future.result()

    def _on_diagnostics(self, report: DiagnosticArray) -> None:
        if report.status and report.status[0].hardware_id == self._name:
            self._state, self.provenance = report.status[0].message, values_of(report.status[0])
            _, refused, reason = report.status[-1].message.partition(REFUSED)
            if refused:  # This ends whichever wait is spinning the node.
                raise InputError(refused + reason)

    def _on_status(self, message: DiagnosticArray) -> None:
        stamp = to_nanoseconds(message.header.stamp)
        self.newest = max(self.newest, stamp)
        if message.status[0].message != "idle":
            self._statuses[stamp] = message.status[0]
            self._join(stamp)

    def _on_detections(self, message: Detection2DArray) -> None:
        stamp = to_nanoseconds(message.header.stamp)
        self._detections[stamp] = message.detections
        self._join(stamp)

    def _join(self, stamp: int) -> None:
        """Make an answer once both of a frame's messages have come."""
        if stamp not in self._statuses or stamp not in self._detections:
            return
        status, values = Status(self._statuses[stamp].message), values_of(self._statuses[stamp])
        detections = self._detections[stamp]
        if status is not Status.LOST and not detections:
            return  # These are from before the target started on this frame.
        box = position = None
        for detection in detections:
            box, point = box_of(detection), detection.results[0].pose.pose.position
            position = (point.x, point.y, point.z) if point.z else None
        track = Track(status, float(values["score"]), box, position=position)
        self.answers[stamp] = Answer(track, float(values["processing_ms"]) / 1000)
        del self._statuses[stamp], self._detections[stamp]
