# 3DPT, section 4.1. Start from MixFormer CvT-21's checkpoint, and train on DepthTrack's training set.
version: 1
model: 3dpt-mixformer
modality: depth
epochs: 35
epoch_samples: 60000
batch: 64
prompt_rate: 5e-5
weight_decay: 1e-4
# The base's own search crops:
centre_jitter: 4.5
scale_jitter: 0.5
variant:
  search_factor: 5
