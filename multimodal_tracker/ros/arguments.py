"""The launch file's arguments and camera presets. `ros2 launch` imports this outside any venv."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from typing import NamedTuple

from multimodal_tracker.core.errors import InputError
from multimodal_tracker.core.settings import TrackerSettings
from multimodal_tracker.ros.settings import NodeSettings

SETTINGS = [*TrackerSettings.describe(), *NodeSettings.describe()]
STREAMS = ("rgb", "thermal", "depth", "event")


class Camera(NamedTuple):
    """A driver's image topics by stream, under its default names, and their default encodings."""

    driver: str
    topics: dict[str, str]
    encodings: str


CAMERAS = {
    "realsense": Camera(
        "realsense2_camera 4.56",
        {"rgb": "/camera/camera/color/image_raw", "depth": "/camera/camera/depth/image_rect_raw"},
        "rgb8, 16UC1",
    ),
    "oak": Camera(
        "depthai_ros_driver 2.10",
        {"rgb": "/oak/rgb/image_raw", "depth": "/oak/stereo/image_raw"},
        "bgr8, 16UC1",
    ),
    "zed": Camera(
        "zed_wrapper 5.1 to 5.4",
        {
            "rgb": "/zed/zed_node/rgb/color/rect/image",
            "depth": "/zed/zed_node/depth/depth_registered",
        },
        "bgra8, 32FC1",
    ),
    "orbbec": Camera(
        "orbbec_camera 2.6",
        {"rgb": "/camera/color/image_raw", "depth": "/camera/depth/image_raw"},
        "rgb8, 16UC1",
    ),
    "azure_kinect": Camera(
        "azure_kinect_ros_driver, humble branch",
        {"rgb": "/rgb/image_raw", "depth": "/depth_to_rgb/image_raw"},
        "bgra8, 16UC1",
    ),
    "boson": Camera(
        "CTU VRAS's flir_boson_usb", {"thermal": "/flir_boson/image_raw"}, "mono8 or mono16"
    ),
    "lepton": Camera(
        "usb_cam, run in the namespace /lepton with pixel_format mono16",
        {"thermal": "/lepton/image_raw"},
        "mono16",
    ),
}

ARGUMENTS = {
    "camera": ("", f"Topics and modality for {', '.join(CAMERAS)}; or two, as realsense+boson."),
    **{f"{each}_topic": ("", f"Empty: the camera's, or {each}/image.") for each in STREAMS},
    "rgb_info_topic": ("", "Empty: camera_info beside rgb_topic."),
    "depth_info_topic": ("", "Empty: camera_info beside depth_topic."),
    "detections_topic": ("detections", "A detector's Detection2DArray, for target_class."),
    "namespace": ("", "The node's namespace."),
    "params_file": ("", "Parameters, which launch arguments override. Empty: config/tracker.yaml."),
    "use_sim_time": ("", "Take the time from /clock."),
    "log_level": ("info", "debug, info, warn, error or fatal."),
    "rviz": ("false", "Start RViz."),
    "record": ("false", "Record the images, camera info, TF and targets to a bag."),
    "record_path": ("", "The new bag's folder. Empty: tracker_DATE_TIME."),
}


def with_camera(given: Mapping[str, str]) -> dict[str, str]:
    """The arguments, with the presets' topics and modality wherever the user gave none."""
    topics: dict[str, str] = {}
    for name in re.findall(r"[^+,\s]+", given["camera"].lower()):
        if name not in CAMERAS:
            raise InputError(f"camera must be one of {', '.join(CAMERAS)}, not {name!r}")
        topics |= CAMERAS[name].topics
    preset = {f"{stream}_topic": topic for stream, topic in topics.items()}
    preset["modality"] = next((each for each in ("thermal", "depth") if each in topics), "")
    return {**given, **{name: given[name] or value for name, value in preset.items()}}


def input_topics(given: Mapping[str, str]) -> dict[str, str]:
    """The node's remappings."""
    topics = {f"{each}/image": given[f"{each}_topic"] or f"{each}/image" for each in STREAMS}
    for stream in ("rgb", "depth"):
        image = re.sub(r"/compressed(Depth)?$", "", topics[f"{stream}/image"])
        beside = posixpath.join(posixpath.dirname(image), "camera_info")
        topics[f"{stream}/camera_info"] = given[f"{stream}_info_topic"] or beside
    return topics | {"detections": given["detections_topic"]}
