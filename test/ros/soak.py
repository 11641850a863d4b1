"""Abuse a live node at 30 Hz for a long time, and say whether it held. pytest does not collect it.

    python test/ros/soak.py --minutes 20

A camera in another process plays a clip with the stamps of a looping bag. In turn it is killed and
restarted, sends corrupt frames, changes resolution and loses its second stream; then the node goes
through five lifecycle cycles. A round takes 72 s. Prints JSON; exits with 1 on failure.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from collections import defaultdict
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header, String
from vision_msgs.msg import Detection2D, Detection2DArray

from multimodal_tracker.core.box import Size
from multimodal_tracker.core.errors import TrackerError
from multimodal_tracker.core.settings import TrackerSettings
from multimodal_tracker.evaluation.bench.memory import megabytes
from multimodal_tracker.recordings.pattern import LAP_SECONDS
from multimodal_tracker.ros.benchmark.pattern import PatternCamera
from multimodal_tracker.ros.benchmark.sandbox import sandbox
from multimodal_tracker.ros.geometry import time_message
from multimodal_tracker.ros.messages import detection_of
from multimodal_tracker.ros.running import run
from multimodal_tracker.ros.targets import box_of
from multimodal_tracker.sensors.stamps import nanoseconds_from, to_seconds

SIZES = {"vga": Size(640, 480), "large": Size(960, 720)}
LOOP_SECONDS = 6 * LAP_SECONDS  # long enough to fill the node's store of one frame a second
MOST_SECONDS, MOST_GROWTH_MB = 1.0, 20.0


def camera(streams, reliable, spinner):
    """Does what it is told on `mode`. Each image's frame_id is the mode that it was sent in."""
    spinner.add(node := Node("camera"))
    qos = 5 if reliable else qos_profile_sensor_data
    images = {each: node.create_publisher(Image, f"{each}/image", qos) for each in streams}
    info = node.create_publisher(CameraInfo, "rgb/camera_info", qos)
    sent = node.create_publisher(Header, "sent", 100)
    patterns = {name: PatternCamera(size, streams) for name, size in SIZES.items()}
    mode = String(data="vga")
    node.create_subscription(String, "mode", lambda told: setattr(mode, "data", told.data), 1)

    def publish():
        now = LOOP_SECONDS + time.time() % LOOP_SECONDS
        header = Header(stamp=time_message(nanoseconds_from(now)), frame_id=mode.data)
        pattern = patterns.get(mode.data, patterns["vga"])
        sent.publish(header)
        info.publish(pattern.camera_info(header))
        for stream in streams[: 1 if mode.data == "rgb_only" else 2]:
            image = pattern.image(stream, now, header)
            if mode.data == "corrupt":
                image.data = image.data[:1000]
            images[stream].publish(image)

    node.create_timer(1 / 30, publish)
    spinner.until(lambda: False)


class Soak:
    def __init__(self, arguments, box, spinner):
        self.arguments, self.box, self.spinner = arguments, box, spinner
        self.patterns = {name: PatternCamera(size, ()) for name, size in SIZES.items()}
        self.recoveries, self.memory = defaultdict(list), []
        self.camera = self.tracker = self.sent = self.answered = self.boxed = None
        self.boxes = self.from_garbage = self.cycles = 0
        self.corrupt = set()
        self.last_box = self.stall = 0.0
        self.reliabilities = cycle(["best_effort", "reliable"])
        spinner.add(node := box.node("soak"))
        self.mode = node.create_publisher(String, "mode", 1)
        self.target = node.create_publisher(Detection2D, "tracker/target", 1)
        self.lifecycle = node.create_client(ChangeState, "tracker/change_state")
        node.create_subscription(Detection2DArray, "tracker/detections", self.on_boxes, 100)
        node.create_subscription(Header, "sent", self.on_sent, 100)

    def truth(self, header):
        pattern = self.patterns.get(header.frame_id, self.patterns["vga"])
        return pattern.box(to_seconds(header.stamp))

    def on_sent(self, header):
        self.sent = header
        if header.frame_id == "corrupt":
            self.corrupt.add(to_seconds(header.stamp))

    def on_boxes(self, array):
        """Only a box that lies on the target counts."""
        self.answered = array.header
        for detection in array.detections:
            self.from_garbage += to_seconds(array.header.stamp) in self.corrupt
            if box_of(detection).iou(self.truth(array.header)) > 0.5:
                self.boxes += 1
                self.boxed, self.last_box = array.header, time.monotonic()

    def wait(self, condition, what, seconds=30):
        self.spinner.until(lambda: condition() or self.tracker.poll() is not None, seconds)
        if self.tracker.poll() is not None:
            raise TrackerError(f"the node ended with status {self.tracker.returncode}")
        if not condition():
            raise TrackerError(f"no {what} in {seconds} s")

    def recover(self, name, mode="vga"):
        """Time the first answer, and the first right box, on a frame that is sent from now on."""
        self.sent = None
        self.wait(lambda: self.sent and self.sent.frame_id == mode, "frame")
        began, first = time.monotonic(), to_seconds(self.sent.stamp)
        self.answered = self.boxed = None

        def is_new(header):
            return header and (to_seconds(header.stamp) - first) % LOOP_SECONDS < 30

        self.wait(lambda: is_new(self.answered), f"answer after {name}")
        self.recoveries["any answer"].append(time.monotonic() - began)
        self.wait(lambda: is_new(self.boxed), f"box after {name}")
        self.recoveries[name].append(time.monotonic() - began)

    def calm(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.spinner.until(lambda: False, 0.02)
            self.stall = max(self.stall, time.monotonic() - self.last_box)

    def start_camera(self):
        flags = ["--modality", self.arguments.modality, "--camera", next(self.reliabilities)]
        self.camera = subprocess.Popen([sys.executable, __file__, *flags, *self.box.ros_arguments])

    def mark(self):
        """As a detector would, on the next frame that the node is sure to get."""
        self.spinner.until(lambda: False, 0.2)
        self.target.publish(detection_of(self.sent, self.truth(self.sent)))

    def kill_camera(self):
        """Also removes the shared memory that it leaves, which its lock file names."""
        opened = [each.resolve() for each in Path(f"/proc/{self.camera.pid}/fd").iterdir()]
        self.camera.kill()
        self.camera.wait()
        for lock in opened:
            if re.fullmatch("/dev/shm/fast(rtps|dds)_[0-9a-f]+_el", str(lock)):
                Path(str(lock).removesuffix("_el")).unlink(missing_ok=True)
                lock.unlink(missing_ok=True)

    def restart_camera(self):
        self.kill_camera()
        self.spinner.until(lambda: False, 0.5)
        self.start_camera()
        self.recover("camera restart")

    def switch(self, mode):
        self.mode.publish(String(data=mode))
        if mode != "corrupt":
            self.recover(mode, mode)
            self.calm(2)
        else:
            self.spinner.until(lambda: False, 1)
        self.mode.publish(String(data="vga"))
        self.recover(f"end of {mode}")
        self.corrupt.clear()  # The next loop's sound frames may have the very same stamps.

    def cycle_node(self):
        """Every fifth cycle unloads the model too."""
        self.cycles += 1
        reload = ["cleanup", "configure"] * (self.cycles % 5 == 0)
        for label in ["deactivate", *reload, "activate"]:
            future = self.lifecycle.call_async(
                ChangeState.Request(transition=Transition(label=label))
            )
            self.wait(future.done, f"reply to {label}", 120)
            if not future.result().success:
                raise TrackerError(f"the node could not {label}")
        began = time.monotonic()
        self.wait(self.target.get_subscription_count, "subscription")
        self.mark()
        self.recover("lifecycle")
        self.recoveries["lifecycle"][-1] = time.monotonic() - began

    def round(self, cycles):
        """Every fault once. Memory is read as a whole pass ends, when the most frames are kept."""
        faults = [partial(self.switch, mode) for mode in ("corrupt", "large", "rgb_only")]
        for fault in [self.restart_camera, *faults, *[self.cycle_node] * cycles]:
            fault()
            self.calm(1)
        self.calm(2 * LOOP_SECONDS - time.time() % LOOP_SECONDS - 1)
        self.memory.append(megabytes(self.tracker.pid, "VmRSS"))
        print(f"{self.cycles} cycles, {self.memory[-1]:.0f} MB", file=sys.stderr)

    def run(self):
        names = ("model", "modality", "backend", "threads")
        with self.box.tracker({name: getattr(self.arguments, name) for name in names}) as tracker:
            self.tracker = tracker
            self.start_camera()
            try:
                self.wait(lambda: self.sent and self.target.get_subscription_count(), "start", 600)
                self.spinner.until(lambda: False, 2)
                self.mark()
                self.wait(lambda: self.boxed, "first box")
                began = time.monotonic()
                while True:
                    self.round(cycles=5)
                    if (minutes := (time.monotonic() - began) / 60) >= self.arguments.minutes:
                        break
                self.report(minutes, megabytes(tracker.pid, "VmHWM"))
            finally:
                self.kill_camera()

    def report(self, minutes, peak):
        # The first two rounds, or the first of two, are the warm-up.
        settled = self.memory[min(1, len(self.memory) - 2) :]
        growth = max(settled) - settled[0]
        slowest = {name: round(max(each), 2) for name, each in self.recoveries.items()}
        figures = {
            "minutes": round(minutes, 1),
            "lifecycle_cycles": self.cycles,
            "right_boxes": self.boxes,
            "boxes_from_garbage": self.from_garbage,
            "slowest_recovery_seconds": slowest,
            "longest_stall_seconds": round(self.stall, 2),
            "rss_mb_by_round": np.round(self.memory).tolist(),
            "growth_mb": round(growth, 1),
            "peak_rss_mb": round(peak),
        }
        print(json.dumps(figures, indent=1))
        is_slow = max(self.stall, *slowest.values()) > MOST_SECONDS
        if is_slow or growth > MOST_GROWTH_MB or self.from_garbage:
            raise TrackerError("the node did not hold")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=20.0)
    parser.add_argument("--model", default="fast")
    parser.add_argument("--modality", default="depth", choices=["depth", "thermal"])
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--camera", help=argparse.SUPPRESS)
    arguments = parser.parse_args(sys.argv[1 : [*sys.argv, "--ros-args"].index("--ros-args")])
    if arguments.camera:
        streams = TrackerSettings(modality=arguments.modality).streams
        run("camera", partial(camera, streams, arguments.camera == "reliable"))
    with sandbox() as box:
        run("soak", lambda spinner: Soak(arguments, box, spinner).run())


if __name__ == "__main__":
    main()
