"""A tracker node in a child process, out of any robot's hearing."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rclpy.node import Node

# Through these a user's own settings could reach other hosts.
_WAYS_OUT = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "CYCLONEDDS_URI")
# config/fastdds.xml without UDP, which would be on every interface.
_PROFILE = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
<transport_descriptors><transport_descriptor>
<transport_id>shm</transport_id><type>SHM</type><segment_size>16777216</segment_size>
<healthy_check_timeout_ms>300</healthy_check_timeout_ms>
</transport_descriptor></transport_descriptors>
<participant profile_name="sandbox" is_default_profile="true"><rtps>
<builtin><discovery_config><leaseAnnouncement><sec>0</sec><nanosec>250000000</nanosec>
</leaseAnnouncement></discovery_config></builtin>
<userTransports><transport_id>shm</transport_id></userTransports>
<useBuiltinTransports>false</useBuiltinTransports>
</rtps></participant></profiles>"""


class Sandbox:
    """Nodes made through it share a namespace, which holds even their TF and diagnostics."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.ros_arguments = ["--ros-args", "-r", f"__ns:=/sandbox_{os.getpid()}"]
        for name in ("tf", "tf_static", "diagnostics", "rosout", "parameter_events"):
            self.ros_arguments += ["-r", f"/{name}:={name}"]

    def node(self, name: str) -> Node:
        return Node(name, cli_args=self.ros_arguments)

    @contextmanager
    def tracker(self, parameters: Mapping[str, Any]) -> Iterator[subprocess.Popen[bytes]]:
        file = self._folder / "parameters.yaml"
        file.write_text(json.dumps({"/**": {"ros__parameters": parameters}}, ensure_ascii=False))
        command = [sys.executable, "-m", "multimodal_tracker.ros.main", *self.ros_arguments]
        with subprocess.Popen([*command, "--params-file", file], stdout=sys.stderr) as child:
            try:
                yield child
            finally:
                child.terminate()


@contextmanager
def sandbox() -> Iterator[Sandbox]:
    """Moves this process to another ROS domain, on this host alone. Call it before `rclpy.init`."""
    with TemporaryDirectory() as folder:
        profile = Path(folder, "fastdds.xml")
        profile.write_text(_PROFILE)
        for name in _WAYS_OUT:
            os.environ.pop(name, None)
        os.environ.update(
            ROS_DOMAIN_ID="88" if os.environ.get("ROS_DOMAIN_ID") == "87" else "87",
            ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
            FASTRTPS_DEFAULT_PROFILES_FILE=str(profile),
            FASTDDS_DEFAULT_PROFILES_FILE=str(profile),
        )
        if os.environ.get("ROS_DISTRO") == "humble":
            os.environ["ROS_LOCALHOST_ONLY"] = "1"
        yield Sandbox(Path(folder))
