"""A subscription that takes its type and quality of service from whoever publishes."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions, QoSPolicyKind

from multimodal_tracker.core.errors import InputError

_MOST_SUGGESTIONS = 4
_CLUES = {"rgb": "rgb|colou?r", "thermal": "therm|boson|lepton", "depth": "depth", "event": "event"}
_RELIABILITIES = {
    "reliable": ReliabilityPolicy.RELIABLE,
    "best_effort": ReliabilityPolicy.BEST_EFFORT,
}


class MatchingSubscription:
    """Call `match` now and then: Humble has neither matched events nor best-available QoS.

    A reliable reader hears nothing from a best-effort camera, and a best-effort reader loses
    large images that a reliable one would get, so no fixed choice is right.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        types: Sequence[Any],
        callback: Callable[[Any], None],
        depth: int,
    ) -> None:
        self.topic = node.resolve_topic_name(topic)
        self._problem, self._is_published = "", False
        self._node, self._name, self._callback, self._depth = node, topic, callback, depth
        self._types = {
            f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}": kind for kind in types
        }
        self._forced = self._declare_reliability()
        self._subscription: Any = None
        # Bridges publish only to a reader that exists, so start on a guess.
        compressed = self.topic.endswith(("/compressed", "/compressedDepth"))
        self._choice = types[-1 if compressed else 0], False, False
        self.match()

    def match(self) -> None:
        """Subscribe anew if the publishers call for it, and note why none fits."""
        choice = self._offered() or self._choice
        if choice != self._choice or self._subscription is None:
            self._choice = choice
            self.close()
            self._subscribe()

    def explain(self, argument: str) -> str:
        """What is wrong, if anything, and what to do. `argument` is the one that sets the topic."""
        if self._is_published:
            return self._problem
        similar = ", ".join(self._similar_topics()[:_MOST_SUGGESTIONS])
        if similar:
            return f"{self._problem}: set {argument} to one that exists, such as {similar}"
        return f"{self._problem}, nor any topic like it: start the driver, and check ROS_DOMAIN_ID"

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = None

    def _similar_topics(self) -> list[str]:
        """Other nodes' topics of a fitting type that are not read already, the likeliest first."""
        own = f"{self._node.get_fully_qualified_name()}/"
        taken = {each.topic_name for each in self._node.subscriptions}
        topics = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if self._types.keys() & set(types) and not name.startswith(own)
            if name not in taken and self._node.count_publishers(name)
        ]
        clue = re.compile(_CLUES.get(self._name.split("/")[0], ""), re.IGNORECASE)
        likeness = {name: SequenceMatcher(None, self.topic, name).ratio() for name in topics}
        return sorted(topics, key=lambda name: (not clue.search(name), -likeness[name]))

    def _offered(self) -> tuple[Any, bool, bool] | None:
        """The publishers' type, whether all are reliable, and whether all are latched."""
        everyone = self._node.get_publishers_info_by_topic(self.topic)
        usable = [each for each in everyone if each.topic_type in self._types]
        self._is_published = bool(usable)
        if not usable:
            self._problem = f"nothing publishes {self.topic}"
            if everyone:
                wanted = " or ".join(self._types)
                self._problem = f"{self.topic} is {everyone[0].topic_type}, not {wanted}"
            return None
        offers = [each.qos_profile for each in usable]
        reliable = all(each.reliability == ReliabilityPolicy.RELIABLE for each in offers)
        latched = all(each.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in offers)
        self._problem = ""
        if self._forced == ReliabilityPolicy.RELIABLE and not reliable:
            self._problem = f"{self.topic} is best effort: remove reliable from its qos_overrides"
        return self._types[usable[0].topic_type], reliable, latched

    def _subscribe(self) -> None:
        kind, reliable, latched = self._choice
        qos = QoSProfile(
            depth=self._depth,
            reliability=self._forced or _RELIABILITIES["reliable" if reliable else "best_effort"],
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        self._subscription = self._node.create_subscription(
            kind,
            self._name,
            self._callback,
            qos,
            qos_overriding_options=QoSOverridingOptions([QoSPolicyKind.DEPTH]),
        )

    def _declare_reliability(self) -> Any:
        # rclpy's own override would freeze the first guess as the parameter's value.
        name = f"qos_overrides.{self.topic}.subscription.reliability"
        if not self._node.has_parameter(name):
            description = "reliable, best_effort, or auto to match the publishers."
            descriptor = ParameterDescriptor(description=description, dynamic_typing=True)
            self._node.declare_parameter(name, "auto", descriptor)
        value = self._node.get_parameter(name).value
        if value not in ("auto", *_RELIABILITIES):
            raise InputError(f"{name} must be auto, reliable or best_effort, not {value!r}")
        return _RELIABILITIES.get(value)
