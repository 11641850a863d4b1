"""A stand-in for the part of `tf2_ros` that the node uses, where ROS 2 lacks it."""
# ruff: noqa: N802, N818

import threading
from collections import defaultdict

import numpy as np
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from multimodal_tracker.ros.geometry import time_message
from multimodal_tracker.sensors.poses import pose_matrix, pose_values, transform_values
from multimodal_tracker.sensors.stamps import to_nanoseconds

_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class TransformException(Exception):
    pass


class Buffer:
    """A tree of frames. Each link is static or a history, which is never extrapolated."""

    def __init__(self):
        self._parents, self._static, self._history = {}, {}, defaultdict(dict)
        self._changed = threading.Condition()

    def set_transform(self, link, authority):
        stamp = to_nanoseconds(link.header.stamp)
        with self._changed:
            self._parents[link.child_frame_id] = link.header.frame_id
            self._history[link.child_frame_id][stamp] = transform_values(link.transform)
            self._changed.notify_all()

    def set_transform_static(self, link, authority):
        with self._changed:
            self._parents[link.child_frame_id] = link.header.frame_id
            self._static[link.child_frame_id] = transform_values(link.transform)
            self._changed.notify_all()

    def clear(self):
        with self._changed:
            self._history.clear()

    def can_transform(self, target, source, time):
        try:
            with self._changed:
                self._pose(target, source, time.nanoseconds)
        except TransformException:
            return False
        return True

    def lookup_transform(self, target, source, time, timeout=None):
        patience = timeout.nanoseconds / 1e9 if timeout else 0
        with self._changed:
            self._changed.wait_for(lambda: self.can_transform(target, source, time), patience)
            pose, stamp = self._pose(target, source, time.nanoseconds)
        x, y, z, *turn = pose_values(pose).tolist()
        found = TransformStamped(child_frame_id=source)
        found.header.stamp = time_message(stamp)
        found.header.frame_id = target
        found.transform.translation = Vector3(x=x, y=y, z=z)
        found.transform.rotation = Quaternion(**dict(zip("xyzw", turn, strict=True)))
        return found

    def _pose(self, target, source, stamp):
        to_target, to_source = self._ancestry(target), self._ancestry(source)
        if to_target[0] != to_source[0]:
            raise TransformException(f"{target} and {source} are not connected")
        links = set(to_target) ^ set(to_source)
        moving = links - self._static.keys()
        stamp = stamp or min((max(self._history[each], default=0) for each in moving), default=0)
        poses = [np.eye(4), np.eye(4)]
        for side, frames in enumerate((to_target, to_source)):
            for frame in filter(links.__contains__, frames):
                poses[side] = poses[side] @ pose_matrix(self._link(frame, stamp))
        return np.linalg.inv(poses[0]) @ poses[1], stamp

    def _ancestry(self, frame):
        """The frames from the root down to this one."""
        return [*self._ancestry(self._parents[frame]), frame] if frame in self._parents else [frame]

    def _link(self, child, stamp):
        if child in self._static:
            return self._static[child]
        history = self._history[child]
        before = max((each for each in history if each <= stamp), default=None)
        after = min((each for each in history if each >= stamp), default=None)
        if before is None or after is None:
            raise TransformException(f"{child} is not known at {stamp}")
        first, last = history[before], history[after].copy()
        last[3:] *= np.copysign(1, first[3:] @ last[3:])
        return first + (last - first) * (stamp - before) / max(after - before, 1)


class TransformListener:
    def __init__(self, buffer, node):
        self._node = node
        self._subscriptions = [
            node.create_subscription(
                TFMessage,
                topic,
                lambda message, add=add: [add(link, "") for link in message.transforms],
                qos,
                callback_group=ReentrantCallbackGroup(),
            )
            for topic, qos, add in [
                ("/tf", 100, buffer.set_transform),
                ("/tf_static", _LATCHED, buffer.set_transform_static),
            ]
        ]

    def unregister(self):
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)


class TransformBroadcaster:
    _topic, _qos = "/tf", 100

    def __init__(self, node):
        self.pub_tf = node.create_publisher(TFMessage, self._topic, self._qos)

    def sendTransform(self, links):
        self.pub_tf.publish(TFMessage(transforms=links if isinstance(links, list) else [links]))


class StaticTransformBroadcaster(TransformBroadcaster):
    _topic, _qos = "/tf_static", _LATCHED
