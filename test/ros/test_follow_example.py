"""examples/follow_person.py"""

import runpy
from pathlib import Path

import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import Twist
from rclpy.parameter import Parameter
from rclpy.time import Time
from ros.fakes import square, stamp_of

EXAMPLE = Path(__file__).parents[2] / "examples/follow_person.py"


def test_the_robot_drives_only_after_a_fresh_sighting_of_its_own_person(rig):
    robot = rig(modality="depth", target_box=str(square(0)))
    robot.listen("detections_3d")
    robot.calibrate()
    simulated = [Parameter("use_sim_time", value=True)]
    follower = runpy.run_path(str(EXAMPLE))["PersonFollower"](parameter_overrides=simulated)

    def command_at(index):
        now = Time(nanoseconds=stamp_of(index), clock_type=follower.get_clock().clock_type)
        follower.get_clock().set_ros_time_override(now)
        return follower.command()

    def see(index, **options):
        robot.show(index, **options)
        follower.see(robot.at("detections_3d", stamp_of(index)))
        return command_at(index)

    assert command_at(0) == Twist()
    driving = see(0)  # 2 m ahead and 0.6 m to the left
    assert (driving.linear.x, driving.angular.z) == pytest.approx((0.4, 0.437), abs=1e-3)
    assert command_at(10) == Twist()
    assert see(1, visible=False) == Twist()
    assert see(2) != Twist()
    assert robot.set_parameter("target_box", str(square(2))).successful
    robot.until(lambda: robot.heard["detections"][-1].detections[0].id == "2")
    assert see(3) == Twist()
    follower.destroy_node()
