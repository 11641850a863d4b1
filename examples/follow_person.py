"""Drive a wheeled robot after a tracked person, and stop whenever in doubt.

    ros2 launch multimodal_tracker tracker.launch.py camera:=realsense target_class:=person
    python3 examples/follow_person.py

The camera must look straight ahead. This avoids no obstacles: keep a hand on the emergency stop.
"""

import math
import signal
from contextlib import suppress
from typing import Any

import rclpy
from geometry_msgs.msg import Twist
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from vision_msgs.msg import Detection3D, Detection3DArray

DISTANCE = 1.5  # metres to keep
MAX_SPEED = 0.5  # m/s
MAX_TURN = 1.0  # rad/s
SPEED_GAIN = 0.8  # 1/s
TURN_GAIN = 1.5  # 1/s
MAX_AGE = 0.3  # seconds since the image was taken


class PersonFollower(Node):
    """Follows the target `target_id`: by default the first that it sees, and never another."""

    def __init__(self, **options: Any) -> None:
        super().__init__("follow_person", **options)
        self.declare_parameter("target_id", "")
        self._person: Detection3D | None = None
        self.commands = self.create_publisher(Twist, "cmd_vel", 1)
        self.create_subscription(Detection3DArray, "tracker/detections_3d", self.see, 1)
        # On a timer, so that the robot also stops when the camera or the tracker does.
        self.create_timer(0.05, lambda: self.commands.publish(self.command()))

    def see(self, array: Detection3DArray) -> None:
        if array.detections and not self.get_parameter("target_id").value:
            self.set_parameters([Parameter("target_id", value=array.detections[0].id)])
        wanted = self.get_parameter("target_id").value
        self._person = next((each for each in array.detections if each.id == wanted), None)

    def command(self) -> Twist:
        twist = Twist()
        if self._person is None:
            return twist
        age = self.get_clock().now() - Time.from_msg(self._person.header.stamp)
        point = self._person.results[0].pose.pose.position  # x is to the right, z ahead
        if abs(age.nanoseconds) <= MAX_AGE * 1e9 and point.z > 0:
            # It never reverses: nothing looks that way.
            twist.linear.x = min(max(SPEED_GAIN * (point.z - DISTANCE), 0.0), MAX_SPEED)
            turn = -TURN_GAIN * math.atan2(point.x, point.z)
            twist.angular.z = min(max(turn, -MAX_TURN), MAX_TURN)
        return twist


def main() -> None:
    # rclpy's own handlers would shut it down before the last command is sent.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    follower = PersonFollower()
    try:
        with suppress(KeyboardInterrupt):
            rclpy.spin(follower)
    finally:
        follower.commands.publish(Twist())


if __name__ == "__main__":
    main()
