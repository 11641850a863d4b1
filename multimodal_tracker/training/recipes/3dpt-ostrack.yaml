# 3DPT, section 4.1. Start from OSTrack-256's checkpoint, and train on DepthTrack's training set.
version: 1
model: 3dpt-ostrack
modality: depth
epochs: 35
epoch_samples: 60000
batch: 64
prompt_rate: 2e-4
weight_decay: 1e-4
interval: 200
