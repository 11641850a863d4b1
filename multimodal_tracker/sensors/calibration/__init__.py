"""The alignment of a thermal camera to an RGB camera: finding, storing and applying it."""
