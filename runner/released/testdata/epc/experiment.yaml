seed: 0
precision: float32
data:
  train: iris
  validation_fraction: 0
  split_seed: 0
  task: classification
  normalize: standard
network:
  hidden: [4, 3]
  activation: silu
  form: post
  loss: cross-entropy
  hidden_loss: squared
  hidden_loss_weight: 100
algorithm: epc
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
  optimizer: adam
  rate: 0.01
  schedule: constant
  warmup: 0
  weight_decay: 0
  batch: 30
  epochs: 2
runtime: live
# data: xxh64:1aceee45b1f327a9
