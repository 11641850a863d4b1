"""Small sequences, messages and bags for the tests."""

import cv2
import numpy as np
from rosbags.rosbag2 import CompressionFormat, StoragePlugin, Writer

from multimodal_tracker.drawing.video import VideoWriter
from multimodal_tracker.recordings.bag_types import ros2_types

WIDTH, HEIGHT = 64, 48
EPOCH = 1_700_000_000 * 10**9


def picture(index):
    """A textured square that moves a pixel a frame; `box(index)` is its box."""
    image = np.full((HEIGHT, WIDTH, 3), (30, 60, 90), np.uint8)
    x, y, w, h = box(index)
    image[y : y + h, x : x + w] = np.random.default_rng(0).integers(170, 256, (h, w, 3))
    return image


def box(index):
    return [10 + index % 30, 12, 16, 20]


def make_sequence(root, rgb="color", second="depth", length=4, truth="groundtruth.txt"):
    """A folder whose file names sort wrongly as text."""
    for name in filter(None, (rgb, second)):
        (root / name).mkdir(parents=True)
        for index in range(length):
            image = picture(index)[..., ::-1]
            if name == "depth":
                image = np.where(image[..., 0] > 100, 1500, 3000).astype(np.uint16)
            elif name == second and not name.startswith("event"):
                image = image[..., 0]
            cv2.imwrite(str(root / name / f"{index + 8}.png"), image)
    if truth:
        np.savetxt(root / truth, [box(index) for index in range(length)], "%d", ",")
    return root


def film(path, length=5, step=1):
    with VideoWriter(path, 20) as video:
        for index in range(length):
            video.write(picture(index)[::step, ::step])
    return path


def new(name, *fields):
    return ros2_types().types[name.replace("/", "/msg/")](*fields)


def header(stamp=0, frame_id="camera"):
    return new("std_msgs/Header", new("builtin_interfaces/Time", *divmod(stamp, 10**9)), frame_id)


def image_message(pixels, encoding, stamp=0, frame_id="camera", padding=0, big_endian=False):
    stored = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"), order="C")
    rows = np.pad(stored.view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, padding)))
    fields = (*pixels.shape[:2], encoding, int(big_endian), rows.shape[1], rows.ravel())
    return new("sensor_msgs/Image", header(stamp, frame_id), *fields)


def compressed_message(pixels, description, suffix=".png", prefix=b""):
    data = prefix if pixels is None else prefix + cv2.imencode(suffix, pixels)[1].tobytes()
    return new("sensor_msgs/CompressedImage", header(), description, np.frombuffer(data, np.uint8))


def camera_info(focal=50.0, size=(WIDTH, HEIGHT), frame_id="camera"):
    matrix = np.array([[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]])
    matrices = (np.zeros(5), matrix.ravel(), np.eye(3).ravel(), (matrix @ np.eye(3, 4)).ravel())
    whole = new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    fields = (size[1], size[0], "plumb_bob", *matrices, 0, 0, whole)
    return new("sensor_msgs/CameraInfo", header(0, frame_id), *fields)


def transform_message(parent, child, x, stamp=0, quaternion=(0.0, 0.0, 0.0, 1.0)):
    shift = new("geometry_msgs/Vector3", x, 0.0, 0.0)
    transform = new("geometry_msgs/Transform", shift, new("geometry_msgs/Quaternion", *quaternion))
    stamped = new("geometry_msgs/TransformStamped", header(stamp, parent), child, transform)
    return new("tf2_msgs/TFMessage", [stamped])


def make_bag(path, records, storage=StoragePlugin.MCAP, compression=None):
    """A bag of (topic, time of recording, message) records."""
    writer, connections, types = Writer(path, version=8, storage_plugin=storage), {}, ros2_types()
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        for topic, time, message in sorted(records, key=lambda record: record[1]):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=types)
            writer.write(connections[topic], time, types.serialize_cdr(message, kind))
    return path


def stream(topic, encoding, count=6, rate=30, start=EPOCH, latency=0, frame_id="camera"):
    """Records of plain images; each one's value is 100 plus its number."""
    dtype = {"mono16": np.uint16, "16UC1": np.uint16, "32FC1": np.float32}.get(encoding, np.uint8)
    shape = (HEIGHT, WIDTH, 3) if encoding == "rgb8" else (HEIGHT, WIDTH)
    stamps = [start + round(index * 10**9 / rate) for index in range(count)]
    images = [np.full(shape, 100 + index % 100, dtype) for index in range(count)]
    return [
        (topic, stamp + latency, image_message(image, encoding, stamp, frame_id))
        for stamp, image in zip(stamps, images, strict=True)
    ]
