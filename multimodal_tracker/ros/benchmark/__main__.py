"""Feed a real node with synthetic frames, and print its rate, latency and memory as JSON."""

from __future__ import annotations

import argparse
import json
import time
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray

from multimodal_tracker.core.box import Size
from multimodal_tracker.core.errors import TrackerError
from multimodal_tracker.core.settings import TrackerSettings, setting
from multimodal_tracker.evaluation.bench.memory import megabytes
from multimodal_tracker.ros.benchmark.pattern import PatternCamera
from multimodal_tracker.ros.benchmark.sandbox import Sandbox, sandbox
from multimodal_tracker.ros.messages import detection_of, values_of
from multimodal_tracker.ros.running import Spinner, run
from multimodal_tracker.ros.targets import box_of
from multimodal_tracker.sensors.stamps import to_seconds

_WARM_UP_SECONDS = 2.0
_DRAIN_SECONDS = 0.5
_MARKING_SECONDS = 3.0
_FIRST_BOX_SECONDS = 600.0  # The first run downloads and exports the model.


@dataclass(frozen=True)
class BenchmarkSettings(TrackerSettings):
    """The tracker, and the camera that feeds it."""

    width: int = setting(640, "The images' width.", (64, 4096))
    height: int = setting(480, "The images' height.", (64, 4096))
    rate: float = setting(30.0, "Frames a second.", (1.0, 240.0))
    seconds: float = setting(10.0, "How long to measure, after 2 s of warm-up.", (1.0, 3600.0))


class Feed:
    """Publishes the pattern and its first box, and notes what comes back by the frame's stamp."""

    def __init__(self, node: Node, settings: BenchmarkSettings) -> None:
        self.sent: list[float] = []
        self.heard: dict[float, tuple[float, float]] = {}  # seconds since the stamp, and overlap
        self.statuses: dict[float, dict[str, str]] = {}
        self.reports: list[tuple[float, DiagnosticArray]] = []
        self._marked = 0.0
        self._clock = node.get_clock()
        self._pattern = PatternCamera(Size(settings.width, settings.height), settings.streams)
        self._images = {s: node.create_publisher(Image, f"{s}/image", 5) for s in settings.streams}
        self._info = node.create_publisher(CameraInfo, "rgb/camera_info", 5)
        self._target = node.create_publisher(Detection2D, "tracker/target", 1)
        node.create_subscription(Detection2DArray, "tracker/detections", self._on_boxes, 100)
        node.create_subscription(DiagnosticArray, "tracker/status", self._on_status, 100)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_report, 10)
        node.create_timer(1 / settings.rate, self._publish)

    def _publish(self) -> None:
        needed = self._target, *self._images.values()
        if not (self.sent or all(each.get_subscription_count() for each in needed)):
            return
        header = Header(stamp=self._clock.now().to_msg(), frame_id="camera")
        stamp = to_seconds(header.stamp)
        # Discovery is one-sided for a moment, so the first mark or its frame may be lost.
        if not self.heard and stamp - self._marked > _MARKING_SECONDS:
            self._marked = stamp
            self._target.publish(detection_of(header, self._pattern.box(stamp)))
        self.sent.append(stamp)
        self._info.publish(self._pattern.camera_info(header))
        for stream, publisher in self._images.items():
            publisher.publish(self._pattern.image(stream, stamp, header))

    def _on_boxes(self, array: Detection2DArray) -> None:
        stamp = to_seconds(array.header.stamp)
        for detection in array.detections:
            self.heard[stamp] = time.time() - stamp, box_of(detection).iou(self._pattern.box(stamp))

    def _on_status(self, message: DiagnosticArray) -> None:
        self.statuses[to_seconds(message.header.stamp)] = values_of(message.status[0])

    def _on_report(self, report: DiagnosticArray) -> None:
        if report.status[0].level == DiagnosticStatus.ERROR:
            raise TrackerError(report.status[0].message)
        self.reports.append((time.time(), report))


def benchmark(settings: BenchmarkSettings, box: Sandbox, spinner: Spinner) -> None:
    spinner.add(node := box.node("benchmark"))
    feed = Feed(node, settings)
    parameters = {each.name: getattr(settings, each.name) for each in TrackerSettings.describe()}
    launched = time.time()
    with box.tracker(parameters) as child:
        spinner.until(lambda: feed.heard or child.poll() is not None, _FIRST_BOX_SECONDS)
        first_box = time.time()
        if feed.heard:
            wait = _WARM_UP_SECONDS + settings.seconds + _DRAIN_SECONDS
            spinner.until(lambda: child.poll() is not None, wait)
        if child.poll() is not None:
            raise TrackerError(f"the node ended with status {child.returncode}")
        peak = megabytes(child.pid, "VmHWM")
    figures = _figures(feed, first_box + _WARM_UP_SECONDS, settings.seconds)
    figures |= {"peak_rss_mb": peak, "seconds_to_first_box": first_box - launched}
    resolved = values_of(feed.reports[-1][1].status[0])
    chosen = {name: resolved[name] for name in ("model", "device", "backend")}
    rounded = {name: round(float(value), 2) for name, value in figures.items()}
    print(json.dumps(rounded | {"settings": asdict(settings) | chosen}))


def _figures(feed: Feed, begin: float, seconds: float) -> dict[str, float]:
    sent = [stamp for stamp in feed.sent if begin <= stamp < begin + seconds]
    boxed = [stamp for stamp in sent if stamp in feed.heard and stamp in feed.statuses]
    reports = [values_of(each.status[-1]) for when, each in feed.reports if when > begin]
    if not (boxed and reports):
        raise TrackerError("the node published no box while it was measured")
    delays, overlaps = np.transpose([feed.heard[stamp] for stamp in boxed])
    latencies = [float(feed.statuses[stamp]["latency_ms"]) for stamp in boxed]
    return {
        "frames_per_second": len(sent) / seconds,
        "boxes_per_second": len(boxed) / seconds,
        "network_per_second": float(np.mean([float(each["network_hz"]) for each in reports])),
        **{f"latency_p{p}_ms": float(np.percentile(latencies, p)) for p in (50, 95, 99)},
        "round_trip_p95_ms": 1000 * float(np.percentile(delays, 95)),
        "mean_iou": overlaps.mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(f"python -m {__package__}", description=__doc__)
    for each in BenchmarkSettings.describe():
        kind: Any = str if each.choices else type(each.default)
        parser.add_argument(
            f"--{each.name.replace('_', '-')}",
            type=json.loads if kind is bool else kind,
            default=each.default,
            help=each.description.replace("%", "%%"),
        )
    try:
        settings = BenchmarkSettings(**vars(parser.parse_args()))
    except TrackerError as error:
        parser.exit(2, f"{error}\n")
    with sandbox() as box:
        run("benchmark", partial(benchmark, settings, box))


if __name__ == "__main__":
    main()
