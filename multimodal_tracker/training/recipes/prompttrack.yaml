# PromptTrack, section 4.1. Start from OSTrack-256's checkpoint, and train on LasHeR's training set.
# For DepthTrack or VisEvent, pass --set modality=depth or event.
version: 1
model: prompttrack
modality: thermal
random_prompts: true
epochs: 20
two_frame_epochs: 10
epoch_samples: 40000
batch: 16
base_rate: 4e-5
prompt_rate: 4e-6
weight_decay: 1e-4
interval: 400
