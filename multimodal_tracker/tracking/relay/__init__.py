"""The light stage that carries a slow network's results to every camera frame."""

from multimodal_tracker.tracking.relay.relay import Leg, Relay

__all__ = ["Leg", "Relay"]
