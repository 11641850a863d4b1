# Prompts for the default model, from your own RGB and thermal recordings. The base stays frozen.
version: 1
model: fast
modality: thermal
epochs: 5
epoch_samples: 1000
batch: 8
prompt_rate: 3e-4
cosine: true
gradient_clip: 1
interval: 30
centre_jitter: 0.7
scale_jitter: 0.1
variant:
  prompts: prompttrack
