seed: 0
precision: float32
data:
  validation_fraction: 0
  split_seed: 0
  inline: {x: [[0, 0], [0, 1], [1, 0], [1, 1]], "y": [[0], [1], [1], [0]]}
network:
  hidden: [3]
  activation: tanh
  form: post
  loss: binary-cross-entropy
  hidden_loss: squared
  hidden_loss_weight: 100
algorithm: pc
inference:
  schedule: sync
  rate: auto
  momentum: auto
  tolerance: auto
  steps: 1000
  init: forward
  staleness: 0
  error_rate: 0.5
learning:
  optimizer: sgd
  rate: 0.5
  schedule: constant
  warmup: 0
  weight_decay: 0
  batch: 128
  epochs: 5
runtime: live
# clamped: {"x":{"width":2},"y":{"width":1,"flags":true}}
# data: sha256:a4930e35a1b4d4a719fffeb4dd0275abb5c1ae47be7bd2f50003d5952b7ab3a1
