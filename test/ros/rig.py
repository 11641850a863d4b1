"""A tracker node on its own thread, and a robot that talks to it over real DDS."""

import time
from collections import defaultdict
from itertools import count
from threading import Thread

from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from ros import fakes
from sensor_msgs.msg import CameraInfo, Image

from multimodal_tracker.ros.messages import values_of
from multimodal_tracker.ros.node import TrackerNode
from multimodal_tracker.ros.outputs import message_type
from multimodal_tracker.ros.topics import OUTPUTS
from multimodal_tracker.sensors.stamps import to_nanoseconds, to_seconds

RELIABLE = QoSProfile(depth=100)
BEST_EFFORT = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_numbers = count()


class Robot:
    """Publishes and listens in a namespace of its own. It spins only while it waits."""

    def __init__(self):
        self.namespace = f"/robot{next(_numbers)}"
        self.node = Node("robot", namespace=self.namespace)
        self.heard = defaultdict(list)
        self._publishers = {}
        self._asked = 0.0
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def close(self):
        self._executor.shutdown()
        self.node.destroy_node()

    def until(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "timed out"
            self._executor.spin_once(0.02)
        return value

    def listen(self, *names):
        for name in names:
            self.subscribe(message_type(OUTPUTS[f"~/{name}"].kind), f"tracker/{name}", name)

    def subscribe(self, kind, topic, name, qos=RELIABLE):
        self.node.create_subscription(kind, topic, self.heard[name].append, qos)

    def advertise(self, kind, topic, qos=RELIABLE):
        """Return once the tracker has subscribed with the same reliability."""
        if topic not in self._publishers:
            self._publishers[topic] = publisher = self.node.create_publisher(kind, topic, qos)

            def is_matched():
                readers = self.node.get_subscriptions_info_by_topic(publisher.topic_name)
                offers = {(e.qos_profile.reliability, e.qos_profile.durability) for e in readers}
                wanted = qos.reliability, qos.durability
                return wanted in offers and publisher.get_subscription_count()

            self.until(is_matched)
        return self._publishers[topic]

    def publish(self, topic, message, qos=RELIABLE):
        self.advertise(type(message), topic, qos).publish(message)

    def call(self, kind, service, **fields):
        client = self.node.create_client(kind, f"tracker/{service}")
        self.until(client.service_is_ready)
        future = client.call_async(kind.Request(**fields))
        self.until(future.done)
        return future.result()

    def transition(self, label="", number=0):
        transition = Transition(label=label, id=number)
        return self.call(ChangeState, "change_state", transition=transition).success

    def set_parameter(self, name, value):
        change = Parameter(name, value=value).to_parameter_msg()
        return self.call(SetParameters, "set_parameters", parameters=[change]).results[0]

    def at(self, name, stamp):
        """Wait for the message with that stamp."""

        def found():
            return [m for m in self.heard[name] if to_nanoseconds(m.header.stamp) == stamp]

        return self.until(found)[-1]

    def diagnosis(self, name, words=""):
        """Wait for a new entry of /diagnostics whose message holds those words."""
        entries = self.heard[f"tracker: {name}"]
        entries.clear()
        self._asked = time.time()
        entry = self.until(lambda: [each for each in entries if words in each.message])[-1]
        return entry, values_of(entry)

    def _on_diagnostics(self, report):
        # One that was already on its way is stale. Simulated time is far from this clock.
        if 0 < self._asked - to_seconds(report.header.stamp) < 60:
            return
        for entry in report.status:
            if entry.hardware_id == f"{self.namespace}/tracker":
                self.heard[entry.name].append(entry)


class Rig(Robot):
    def __init__(self, context, load=None, qos=RELIABLE, **parameters):
        super().__init__()
        self.fake = fakes.FakeTracker()
        self.streams = list(dict.fromkeys(["rgb", parameters.get("modality", "rgb")]))
        self._qos, self._closing = qos, False
        self.listen("status", "detections")
        self.tracker = TrackerNode(
            load or self._load,
            context=context,
            namespace=self.namespace,
            parameter_overrides=[
                Parameter(k.replace("~", self.namespace), value=v) for k, v in parameters.items()
            ],
        )
        self._thread = Thread(target=self._spin)
        self._thread.start()

    def close(self):
        self._closing = True
        self._thread.join()
        self.tracker.destroy_node()
        super().close()

    def send(self, index, streams=None, **options):
        for stream in self.streams:
            self.advertise(Image, f"{stream}/image", self._qos)
        # An answer that is published before discovery ends is never heard.
        heard = {each.topic_name for each in self.node.subscriptions}
        outputs = [each for each in self.tracker.publishers if each.topic_name in heard]
        self.until(lambda: all(each.get_subscription_count() for each in outputs))
        for stream in streams or self.streams:
            self.publish(f"{stream}/image", fakes.image(stream, index, **options))

    def show(self, index, **options):
        """Send one frame, and return the state that the tracker answers with."""
        self.heard["status"].clear()
        self.send(index, **options)
        return self.at("status", fakes.stamp_of(index)).status[0].message

    def calibrate(self):
        self.advertise(CameraInfo, "rgb/camera_info", LATCHED).publish(fakes.camera_info())
        self.diagnosis("node", "active")
        self.diagnosis("node")  # By then the node has spun, and has the message.

    def _load(self, settings):
        self.fake.settings = settings
        return self.fake

    def _spin(self):
        executor = SingleThreadedExecutor(context=self.tracker.context)
        executor.add_node(self.tracker)
        while not self._closing:
            executor.spin_once(0.05)
        executor.shutdown()
