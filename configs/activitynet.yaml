# ActivityNet 1.3 with I3D features. The model finds actions of any class;
# `dist-sstal evaluate` names them from video-level scores.
steps: 9000
tiou: [0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95]
model:
  backbone: transformer
  head: separate
  finest_level: 0
  centering: 0
  width: 256
  levels: 6
  window: 7
  global_last_level: true
  positions: true
  resize: 192
  standardize: false
  class_agnostic: true
batch:
  minimum: 16
optimizer:
  learning_rate: 1.0e-3
  warmup: 3000
  hold: 0
  teacher_decay: 0.999
loss:
  regression_weight: 2
  label_smoothing: 0.1
augment:
  warp: 0
  gain: 0
  echo: 0
  vba: 0.5
decode:
  candidates: 2000
  detections: 100
  speeds: [1]
  leveling: false
  sigma: 0.75
  vote: 0.9
