# The shipped head and prompts. docs/model_card.md says on which data.
version: 1
model: fast
modality: auto
random_prompts: true
epochs: 4
epoch_samples: 16000
batch: 16
prompt_rate: 2e-3
weight_decay: 0.05
cosine: true
gradient_clip: 3
l1_weight: 2
interval: 1
centre_jitter: 0.7
scale_jitter: 0.15
variant:
  thermal_prompts: true
