"""A tiny scene with a bright square or two, and a tracker that finds them without a network."""

import copy
from array import array

import cv2
import numpy as np

from multimodal_tracker.core.box import Box
from multimodal_tracker.core.camera import Intrinsics
from multimodal_tracker.core.marking import checked_target
from multimodal_tracker.core.track import Box3D, Status, Track

WIDTH, HEIGHT = 96, 64
CAMERA = Intrinsics(100.0, 100.0, 47.5, 31.5)
PERIOD = 40_000_000
TEXTURE = np.random.default_rng(0).integers(0, 90, (4, 3), np.uint8).repeat(4, 0).repeat(4, 1)


def stamp_of(index):
    return 100 * 10**9 + index * PERIOD


def square(index):
    return Box(10 + index % 60, 20, 16, 12)


def other_square(index):
    return Box(70 - index % 60, 44, 16, 12)


def pixels(stream, index, visible=True, crowd=False):
    """The square is bright, warm and 2 m away, before a wall at 4 m."""
    wall, target, dtype = {
        "rgb": ((10, 20, 30), (250, 200, 100), np.uint8),
        "thermal": (10, 250, np.uint8),
        "event": ((10, 10, 10), (250, 0, 0), np.uint8),
        "depth": (4000, 2000, np.uint16),
    }[stream]
    image = np.full((HEIGHT, WIDTH, *np.shape(wall)), wall, dtype)
    image += index % 7  # A real sensor never repeats itself.
    for x, y, w, h in [square(index)] * visible + [other_square(index)] * crowd:
        image[y : y + h, x : x + w] = target
        if stream in ("rgb", "thermal"):  # for optical flow
            image[y : y + h, x : x + w].T[...] -= TEXTURE
    return image


def header(stamp, frame_id="camera"):
    from std_msgs.msg import Header

    from multimodal_tracker.ros.geometry import time_message

    return Header(stamp=time_message(stamp), frame_id=frame_id)


def image(stream, index, stamp=None, **options):
    from multimodal_tracker.ros.images import image_message

    encoding = {"thermal": "mono8", "depth": "16UC1"}.get(stream, "rgb8")
    stamped = header(stamp_of(index) if stamp is None else stamp)
    return image_message(stamped, pixels(stream, index, **options), encoding)


def compressed(stream, index):
    from sensor_msgs.msg import CompressedImage

    data = pixels(stream, index)
    if stream == "depth":
        name, prefix = "16UC1; compressedDepth png", bytes(12)
    else:
        name, prefix, data = "rgb8; png compressed bgr8", b"", data[..., ::-1]
    body = array("B", prefix + cv2.imencode(".png", data)[1].tobytes())
    return CompressedImage(header=header(stamp_of(index)), format=name, data=body)


def camera_info():
    from sensor_msgs.msg import CameraInfo

    return CameraInfo(header=header(0), width=WIDTH, height=HEIGHT, k=CAMERA.matrix.ravel())


def detected(index, *classed_boxes):
    from vision_msgs.msg import Detection2DArray, ObjectHypothesisWithPose

    from multimodal_tracker.ros.messages import detection_of

    boxes = Detection2DArray(header=header(stamp_of(index)))
    for name, box in classed_boxes:
        detection, result = detection_of(boxes.header, box), ObjectHypothesisWithPose()
        result.hypothesis.class_id = name
        detection.results = [result]
        boxes.detections.append(detection)
    return boxes


class FakeTracker:
    """Its numbers are NumPy scalars, which messages must not be given."""

    description = "a fake"
    weights_sha256 = "0" * 64

    def __init__(self, settings=None):
        self.settings = settings
        self.starts, self.updates = [], []
        self.hooks = []  # called before each update

    def spawn(self):
        return copy.copy(self)

    def start(self, frame, target):
        self.starts.append((frame, checked_target(target, frame.size)))
        self._is_below = target[1] > 40
        return self._find(frame)

    def update(self, frame, expected=None):
        for hook in self.hooks:
            hook()
        self.updates.append(frame)
        return self._find(frame)

    def _find(self, frame):
        seen = frame.thermal if frame.rgb is None else frame.rgb[..., 0]
        if seen is None and frame.depth is not None:
            seen = 255 * (frame.depth < 3)
        rows = (np.arange(frame.size.height)[:, None] > 40) == self._is_below
        if seen is None or not (mask := (seen > 128) & rows).any():
            return Track(Status.LOST, np.float32(0), unseen_for=1.0)
        box = Box(*np.float32(cv2.boundingRect(mask.astype(np.uint8))))
        spatial = {}
        if frame.depth is not None and frame.intrinsics is not None:
            centre = np.array([box.center]) - 0.5
            position = tuple(frame.intrinsics.back_project(centre, frame.depth[mask][:1])[0])
            spatial = {
                "position": position,
                "box3d": Box3D(position, (0.3, 0.2, 0.1), np.eye(3)),
                "velocity": tuple(np.float32([0.5, 0, 0])),
                "covariance": np.diag(np.float32([1, 2, 3, 4, 5, 6])),
            }
        region = Box.from_center(*box.center, 24, 20)
        looked = {"search_region": region, "streams": tuple(frame.images)[:1]}
        return Track(Status.TRACKING, np.float32(0.75), box, mask, **spatial, **looked)


def write_cameras(path, rgb, second, stream="thermal", truth=True):
    """A bag with images at those stamps, the second stream's recorded 30 ms late.

    A second-stream image's first pixel is its number, so that a frame shows its partner.
    """
    from rclpy.serialization import serialize_message
    from rosbags.rosbag2 import Writer
    from vision_msgs.msg import Detection2DArray

    from multimodal_tracker.recordings.bag_types import ros2_types
    from multimodal_tracker.ros.messages import detection_of

    events = []
    for index, stamp in enumerate(rgb):
        events.append((stamp, "/cam/rgb/image", image("rgb", index, stamp=stamp)))
        labels = [detection_of(header(stamp), square(index))] if index >= 2 else []
        if truth:
            events.append(
                (stamp, "/truth", Detection2DArray(header=header(stamp), detections=labels))
            )
    for index, stamp in enumerate(second):
        message = image(stream, index, stamp=stamp)
        message.data[0] = index
        events.append((stamp + 30_000_000, f"/cam/{stream}/image", message))
    with Writer(path, version=8) as writer:
        connections = {}
        for time, topic, message in sorted(events, key=lambda event: event[0]):
            if topic not in connections:
                kind = f"{type(message).__module__.split('.')[0]}/msg/{type(message).__name__}"
                connections[topic] = writer.add_connection(topic, kind, typestore=ros2_types())
            writer.write(connections[topic], time, serialize_message(message))
    return path
