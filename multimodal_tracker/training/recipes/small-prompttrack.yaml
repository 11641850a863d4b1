# PromptTrack on the weights of small-ostrack.
version: 1
model: prompttrack
modality: thermal
epochs: 2
two_frame_epochs: 1
epoch_samples: 2400
batch: 8
base_rate: 4e-4
prompt_rate: 1e-3
cosine: true
centre_jitter: 1.5
variant:
  name: small-prompttrack
  templates: 2
  spatial_every: 1
  search_size: 64
  search_factor: 3
  template_size: 32
  patch: 8
  width: 96
  depth: 4
  heads: 3
  head_width: 64
