# As thumos14.yaml, with a backbone of max-pooling alone (TemporalMaxer; Tang et al., 2023).
# It has not been run on the real features.
steps: 3500
model:
  backbone: maxpool
  head: separate
  finest_level: 0
  centering: 0
  width: 512
  levels: 6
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
