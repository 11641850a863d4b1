# PromptTrack on the weights of small-ostrack.
version: 1
model: prompttrack
modality: thermal
epochs: 2
two_frame_epochs: 1
epoch_samples: 25600
batch: 64
base_rate: 4e-4
prompt_rate: 1e-3
cosine: true
variant:
  name: small-prompttrack
  templates: 2
  spatial_every: 1
  search_size: 96
  template_size: 48
  patch: 8
  width: 128
  depth: 4
  heads: 4
  head_width: 64
