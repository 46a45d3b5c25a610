# THUMOS14 with I3D features: ActionFormer's model and schedule, and NPL's VBA.
steps: 3500
model:
  backbone: transformer
  head: separate
  finest_level: 0
  centering: 0
  width: 512
  levels: 6
  window: 19
  standardize: false
batch:
  minimum: 2
  row_length: 2304
optimizer:
  learning_rate: 1.0e-4
  warmup: 500
  hold: 0
  teacher_decay: 0.999
augment:
  gain: 0
  echo: 0
  vba: 0.5
decode:
  detections: 200
  span: null
  speeds: [1]
  leveling: false
  sigma: 0.5
  vote: 0
