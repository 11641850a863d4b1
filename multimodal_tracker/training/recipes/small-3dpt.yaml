# 3DPT on the weights of small-ostrack.
version: 1
model: 3dpt-ostrack
modality: depth
epochs: 2
epoch_samples: 25600
batch: 64
prompt_rate: 4e-3
cosine: true
variant:
  name: small-3dpt
  search_size: 96
  template_size: 48
  patch: 8
  width: 128
  depth: 4
  heads: 4
  head_width: 64
