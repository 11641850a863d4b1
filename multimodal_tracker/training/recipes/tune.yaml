# The default model's head and prompts, tuned on your own recordings. The base stays frozen.
version: 1
model: fast
modality: auto
epochs: 5
epoch_samples: 2000
batch: 16
prompt_rate: 2e-4
weight_decay: 0.05
cosine: true
gradient_clip: 3
l1_weight: 2
interval: 5
centre_jitter: 0.7
scale_jitter: 0.12
variant:
  thermal_prompts: true
