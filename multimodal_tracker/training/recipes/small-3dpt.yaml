# 3DPT on the weights of small-ostrack.
version: 1
model: 3dpt-ostrack
modality: depth
epochs: 2
epoch_samples: 4800
batch: 16
prompt_rate: 3e-3
cosine: true
centre_jitter: 1.5
variant:
  name: small-3dpt
  search_size: 64
  search_factor: 3
  template_size: 32
  patch: 8
  width: 96
  depth: 4
  heads: 3
  head_width: 64
