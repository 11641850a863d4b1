# A small OSTrack from nothing, for rendered scenes: the base of the other small recipes.
version: 1
model: ostrack
from_scratch: true
epochs: 2
epoch_samples: 12800
batch: 16
base_rate: 1e-3
cosine: true
centre_jitter: 1.5
variant:
  name: small-ostrack
  search_size: 64
  search_factor: 3
  template_size: 32
  patch: 8
  width: 96
  depth: 4
  heads: 3
  head_width: 64
