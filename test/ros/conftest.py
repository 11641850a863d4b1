import os

import pytest

# Humble always checks the types of message fields; later releases only when asked to.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"


@pytest.fixture(scope="session")
def ros():
    """Starts rclpy, and gives a second context, so that messages cross between participants."""
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from multimodal_tracker.ros.benchmark.sandbox import sandbox

    # The tests publish on /tf and /clock, which must reach neither a robot nor another test run.
    with sandbox():
        os.environ["ROS_DOMAIN_ID"] = str(30 + os.getpid() % 50)
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        context = rclpy.Context()
        context.init()
        yield context
        context.shutdown()
        rclpy.shutdown()


@pytest.fixture
def rig(ros, monkeypatch):
    """Makes a tracker node with the given parameters, and a robot that talks to it."""
    from ros.rig import Rig

    monkeypatch.setattr("multimodal_tracker.ros.node._REPORT_SECONDS", 0.1)
    rigs = []

    def make(**parameters):
        rigs.append(Rig(ros, **parameters))
        return rigs[-1]

    yield make
    for each in rigs:
        each.close()
