# A small OSTrack from nothing, for rendered scenes: the base of the other small recipes.
version: 1
model: ostrack
from_scratch: true
epochs: 3
epoch_samples: 128000
batch: 128
base_rate: 1e-3
cosine: true
variant:
  name: small-ostrack
  search_size: 96
  template_size: 48
  patch: 8
  width: 128
  depth: 4
  heads: 4
  head_width: 64
