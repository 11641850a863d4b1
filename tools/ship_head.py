"""python -m tools.ship_head RUN: put a training run's head and prompts into the package."""

import sys

from multimodal_tracker.models.building import build_network
from multimodal_tracker.models.weights import SHIPPED, named_weights, save_weights

if __name__ == "__main__":
    weights = named_weights(sys.argv[1])
    assert weights.spec is not None, "that is a base's checkpoint, and no run of mmt train"
    network = build_network(weights.spec, weights)
    save_weights(network, SHIPPED / network.shipped, to_ship=True)
