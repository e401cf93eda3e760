seed: 0
precision: float32
data:
  train: iris
  validation_fraction: 0
  split_seed: 0
  task: classification
  normalize: standard
network:
  hidden: [16]
  activation: silu
  form: post
  loss: cross-entropy
  hidden_loss: squared
  hidden_loss_weight: 100
  load: start.safetensors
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
  optimizer: adamw
  rate: 0.01
  schedule: constant
  warmup: 0
  weight_decay: 0.01
  batch: 30
  epochs: 2
runtime: live
# loaded: sha256:40afab20f2d35436a2d3b3b2268ae1ab37da2f9baafd41680ede24864ae11ce0
# data: xxh64:1aceee45b1f327a9
