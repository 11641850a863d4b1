"""The node's topics. The publishers and the reference page are both made from this."""

from __future__ import annotations

from typing import NamedTuple

from multimodal_tracker.ros.settings import QUEUE_LENGTH


class Topic(NamedTuple):
    """A message type, as `package/Name`, what it carries, and a publisher's queue depth."""

    kind: str
    description: str
    depth: int = 0


_IMAGE = "sensor_msgs/Image"
_INFO = "sensor_msgs/CameraInfo"
_DIAGNOSTICS = "diagnostic_msgs/DiagnosticArray"
_TF = "tf2_msgs/TFMessage"

INPUTS = {
    "rgb/image": Topic(_IMAGE, "Or `CompressedImage`, as for every image: name that topic itself."),
    "thermal/image": Topic(_IMAGE, "With `modality:=thermal`."),
    "depth/image": Topic(_IMAGE, "With `modality:=depth`."),
    "event/image": Topic(_IMAGE, "With `modality:=event`."),
    "rgb/camera_info": Topic(_INFO, "Needed for 3D and the bearing."),
    "depth/camera_info": Topic(_INFO, "Needed, with TF, to register depth to RGB."),
    "~/target": Topic(
        "vision_msgs/Detection2D",
        "Follow this box, drawn on the image with this stamp (0: the newest), under this `id`. "
        "An `id` without a box stops that target.",
    ),
    "~/target_pixel": Topic("geometry_msgs/Point", "A click on either panel of the debug image."),
    "~/target_point": Topic("geometry_msgs/PointStamped", "A 3D point on the target."),
    "detections": Topic(
        "vision_msgs/Detection2DArray", "A detector's boxes, while `target_class` is set."
    ),
}
OUTPUTS = {
    "~/detections": Topic(
        "vision_msgs/Detection2DArray", "A box for each target that is not lost.", QUEUE_LENGTH
    ),
    "~/detections_3d": Topic(
        "vision_msgs/Detection3DArray",
        "An oriented box for each target with a position, which is in `results[0].pose`.",
        QUEUE_LENGTH,
    ),
    "~/status": Topic(
        _DIAGNOSTICS,
        "An entry for each target: `tracking`, `coasting` or `lost`; or one entry, `idle`. Values: "
        "`id`, `score`, `unseen_for` (seconds), `streams`, `source` (`network` or `carried`), "
        "`latency_ms` (from receipt), `processing_ms`, `image_width`.",
        QUEUE_LENGTH,
    ),
    "~/odometry": Topic(
        "nav_msgs/Odometry",
        "Position, velocity and covariance in `fixed_frame`; a message for each target, whose TF "
        "frame is `child_frame_id`.",
        QUEUE_LENGTH,
    ),
    "~/bearing": Topic(
        "geometry_msgs/Vector3Stamped", "The unit vector to the oldest target; needs no depth.", 10
    ),
    "~/debug_image": Topic(_IMAGE, "`rgb8`, with one panel a stream.", 2),
    "~/mask": Topic(_IMAGE, "`mono8`: 255 on the first target of `~/status`, 254 on the next.", 2),
    "~/cloud": Topic(
        "sensor_msgs/PointCloud2",
        "The search region in colour; without exactly one target, the whole scene, thinned.",
        2,
    ),
    "~/markers": Topic("visualization_msgs/MarkerArray", "The 3D boxes and the trails.", 2),
}
SHARED_OUTPUTS = {
    "/tf": Topic(_TF, "`target`, or `target_ID`, with its parent's axes; not sent while lost."),
    "/tf_static": Topic(_TF, "`target_camera`: upright, at the camera. RViz's default frame."),
    "/diagnostics": Topic(
        _DIAGNOSTICS, "Once a second; see [troubleshooting](troubleshooting.md)."
    ),
}
SERVICES = {"~/stop": Topic("std_srvs/Trigger", "Stop every target.")}
