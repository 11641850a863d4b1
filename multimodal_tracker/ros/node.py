"""The lifecycle node. Configuring loads the model; activating connects it to the topics."""

from __future__ import annotations

import ctypes
import gc
import os
import traceback
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from multimodal_tracker.core.errors import InputError, TrackerError
from multimodal_tracker.core.settings import TrackerSettings
from multimodal_tracker.ros.messages import diagnostic_status
from multimodal_tracker.ros.outputs import Publishers
from multimodal_tracker.ros.parameters import declare_settings, read_settings, settings_from
from multimodal_tracker.ros.pipeline import Pipeline
from multimodal_tracker.ros.problems import hints
from multimodal_tracker.ros.settings import LIVE_PARAMETERS, NodeSettings

if TYPE_CHECKING:
    from multimodal_tracker.tracking.tracker import Tracker

_POLL_SECONDS = 0.1
_REPORT_SECONDS = 1.0
_TRIM_SECONDS = 2.0


def load_tracker(settings: TrackerSettings) -> Tracker:
    from multimodal_tracker.tracking.tracker import Tracker  # Importing torch takes seconds.

    return Tracker.from_settings(settings)


def _trim_memory() -> None:
    """Frames are freed out of order and by several threads, and malloc would keep the holes."""
    ctypes.CDLL(None).malloc_trim(0)


class TrackerNode(LifecycleNode):
    """Follows targets. `load` makes the tracker; `options` are those of any node."""

    def __init__(
        self, load: Callable[[TrackerSettings], Tracker] = load_tracker, **options: Any
    ) -> None:
        super().__init__("tracker", **options)
        self._load = load
        self._tracker: Tracker | None = None
        self._pipeline: Pipeline | None = None
        self._failure = ""
        self._hints = hints(self.get_logger())
        declare_settings(self, TrackerSettings)
        declare_settings(self, NodeSettings)
        self.add_on_set_parameters_callback(self._on_parameters)
        self._outlets = Publishers(self)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.create_service(Trigger, "~/stop", self._on_stop)
        self._guard_change_state()
        # Simulated time stands still until a bag plays, and the node must be ready before that.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_POLL_SECONDS, self._poll, clock=steady)
        self.create_timer(_REPORT_SECONDS, self._report, clock=steady)
        self.create_timer(_TRIM_SECONDS, _trim_memory, clock=steady)
        self._starter = self.create_timer(0.0, self._autostart, clock=steady)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt("configure", self._configure)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt("activate", self._activate)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt("deactivate", self._deactivate)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt("clean up", self._clean_up)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt("shut down", self._clean_up)

    def destroy_node(self) -> None:
        self._clean_up()
        super().destroy_node()

    def _guard_change_state(self) -> None:
        """rclpy raises, and gives no reply, if asked by number for an impossible transition."""
        service = next(each for each in self.services if each.srv_type is ChangeState)
        change_state = service.callback

        def guarded(request: Any, response: Any) -> Any:
            try:
                return change_state(request, response)
            except RuntimeError:
                self.get_logger().warning(f"transition {request.transition.id} is not possible now")
                return ChangeState.Response(success=False)

        service.callback = guarded

    def _configure(self) -> None:
        is_live = not read_settings(self, NodeSettings).every_frame
        settings = read_settings(self, TrackerSettings)
        if is_live and not settings.threads:
            # On every core, the network would delay the boxes, and gain nothing for it.
            settings = replace(settings, threads=max(len(os.sched_getaffinity(0)) // 2, 1))
        self.get_logger().info(f"loading the model {settings.model}")
        self._tracker = self._load(settings)
        self.get_logger().info(self._tracker.description)

    def _activate(self) -> None:
        assert self._tracker is not None
        settings = read_settings(self, NodeSettings)
        self._pipeline = Pipeline(self, self._tracker, settings, self._outlets)
        self.get_logger().info("ready")

    def _deactivate(self) -> None:
        if self._pipeline is not None:
            self._pipeline.close()
        self._pipeline = None
        gc.collect()  # Kept frames and the model would wait for Python's collector.
        _trim_memory()

    def _clean_up(self) -> None:
        self._tracker = None
        self._deactivate()

    def _attempt(self, name: str, transition: Callable[[], None]) -> TransitionCallbackReturn:
        """rclpy swallows an exception in a transition, so log it here."""
        try:
            transition()
        except Exception as error:
            expected = isinstance(error, TrackerError | OSError)
            self._failure = f"cannot {name}: {error if expected else traceback.format_exc()}"
            self.get_logger().error(self._failure)
            return TransitionCallbackReturn.FAILURE
        self._failure = ""
        return TransitionCallbackReturn.SUCCESS

    def _autostart(self) -> None:
        self._starter.cancel()
        # Any value but false goes on, so that configuring can name a bad one.
        wanted = self.get_parameter("autostart").value is not False
        if wanted and self.trigger_configure() == TransitionCallbackReturn.SUCCESS:
            self.trigger_activate()

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {each.name: each.value for each in parameters}
        try:
            for kind in (TrackerSettings, NodeSettings):
                for setting in kind.describe():
                    if setting.name in changes:
                        self._check_change(kind, setting.name, changes[setting.name])
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if self._pipeline is not None and LIVE_PARAMETERS & changes.keys():
            settings = settings_from(NodeSettings, changes)
            if "target_box" in changes:
                self._pipeline.targets.set_box(settings.target_box)
            if "target_class" in changes:
                self._pipeline.targets.set_class(settings.target_class)
        return SetParametersResult(successful=True)

    def _check_change(self, kind: Any, name: str, value: Any) -> None:
        if value is None:
            raise InputError(f"{name} cannot be deleted")
        settings_from(kind, {name: value})
        if kind is TrackerSettings and self._tracker is not None:
            raise InputError(f"{name} is read when the node is configured: clean it up first")
        if self._pipeline is not None and name not in LIVE_PARAMETERS:
            raise InputError(f"{name} is read when the node is activated: deactivate it first")

    def _on_stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._pipeline is None:
            return Trigger.Response(success=False, message="the node is not active")
        self._pipeline.worker.stop_following()
        return Trigger.Response(success=True, message="idle")

    def _poll(self) -> None:
        if self._pipeline is not None:
            self._pipeline.poll()

    def _report(self) -> None:
        values: dict[str, object] = {}
        state = "active"
        if self._pipeline is None:
            state, step = (
                ("inactive", "activate") if self._tracker else ("unconfigured", "configure")
            )
            state += f": it waits for ros2 lifecycle set {self.get_fully_qualified_name()} {step}"
            self._hints.note(state)
        if self._tracker is not None:
            values = vars(self._tracker.settings) | {"weights_sha256": self._tracker.weights_sha256}
        level = DiagnosticStatus.ERROR if self._failure else DiagnosticStatus.OK
        entries = [diagnostic_status("node", level, self._failure or state, values)]
        entries += self._pipeline.report() if self._pipeline else []
        for entry in entries:
            entry.hardware_id = self.get_fully_qualified_name()
            entry.name = f"{self.get_name()}: {entry.name}"
        report = DiagnosticArray(status=entries)
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)
