"""The tracker on cameras: ros2 launch multimodal_tracker tracker.launch.py camera:=realsense"""

from __future__ import annotations

import os
import posixpath
from datetime import datetime
from pathlib import Path
from typing import Any

import yaml
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
)
from launch.conditions import IfCondition
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription
from multimodal_tracker.ros.arguments import ARGUMENTS, SETTINGS, input_topics, with_camera

CONFIG = Path(__file__).resolve().parents[1] / "config"


def generate_launch_description() -> LaunchDescription:
    # Empty, so that only what the user gives overrides the parameter file.
    parameters = {each.name: ("", each.description) for each in SETTINGS}
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in (ARGUMENTS | parameters).items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=actions)])


def actions(context: LaunchContext) -> list[Any]:
    given = with_camera(context.launch_configurations)
    params_file = Path(given["params_file"] or CONFIG / "tracker.yaml").expanduser()
    if not params_file.is_file():
        raise FileNotFoundError(f"params_file {params_file} does not exist")
    namespace = "/" + given["namespace"].strip("/")
    clock = (
        {"use_sim_time": given["use_sim_time"].lower() == "true"} if given["use_sim_time"] else {}
    )
    topics = input_topics(given)
    tracker = Node(
        package="multimodal_tracker",
        executable="tracker_node",
        name="tracker",
        namespace=namespace,
        parameters=[params_file, overrides(given) | clock],
        remappings=list(topics.items()),
        arguments=["--ros-args", "--log-level", given["log_level"]],
        output="screen",
        on_exit=Shutdown(),
    )
    fixed_frame = ["-f", given["fixed_frame"]] if given["fixed_frame"] else []
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=namespace,
        parameters=[clock],
        arguments=["-d", str(CONFIG / "tracker.rviz"), *fixed_frame],
        condition=IfCondition(given["rviz"]),
    )
    recorder = ExecuteProcess(
        cmd=record_command(given, namespace, topics),
        output="screen",
        condition=IfCondition(given["record"]),
    )
    return [rviz, recorder, *larger_shared_memory(), tracker]


def larger_shared_memory() -> list[SetEnvironmentVariable]:
    """By default one image overruns Fast DDS's segment, and delays small messages by seconds."""
    names = ["FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"]
    users_own = any(os.environ.get(name) for name in [*names, "FASTDDS_BUILTIN_TRANSPORTS"])
    if users_own or os.environ.get("ROS_LOCALHOST_ONLY") == "1":  # Our UDP is on every interface.
        return []
    return [SetEnvironmentVariable(name, str(CONFIG / "fastdds.xml")) for name in names]


def overrides(given: dict[str, str]) -> dict[str, Any]:
    """Text stays text; the rest is read as YAML, and the node checks it."""
    return {
        each.name: ParameterValue(given[each.name], value_type=str)
        if isinstance(each.default, str)
        else yaml.safe_load(given[each.name])
        for each in SETTINGS
        if given[each.name]
    }


def record_command(given: dict[str, str], namespace: str, topics: dict[str, str]) -> list[str]:
    targets = [f"tracker/{name}" for name in ("target", "target_pixel", "target_point")]
    names = [*topics.values(), *targets, "/tf", "/tf_static"]
    # A pattern, because the way to list topics changed after Humble.
    pattern = "|".join(posixpath.join(namespace, name) for name in names)
    path = given["record_path"] or f"tracker_{datetime.now():%Y%m%d_%H%M%S}"
    return ["ros2", "bag", "record", "--output", path, "--regex", f"^({pattern})$"]
