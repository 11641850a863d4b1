# 3DPT, section 4.1. Start from STARK-ST50's checkpoint, and train on DepthTrack's training set.
# The paper gives no rate for STARK; this is OSTrack's.
version: 1
model: 3dpt-stark
modality: depth
epochs: 35
epoch_samples: 60000
batch: 64
prompt_rate: 2e-4
weight_decay: 1e-4
# The base's own search crops:
centre_jitter: 4.5
scale_jitter: 0.5
