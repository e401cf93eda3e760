seed: 0
precision: float32
data:
  train: iris
  test_fraction: 0.2
  validation_fraction: 0
  split: random
  split_seed: 0
  task: classification
  normalize: standard
network:
  hidden: [6]
  activation: gelu-erf
  form: post
  loss: cross-entropy
  hidden_loss: squared
  hidden_loss_weight: 100
  kind: predictive
  feedback: transpose
  scaling: standard
algorithm: pc
inference:
  schedule: sync
  rate: auto
  momentum: auto
  tolerance: auto
  steps: 1000
  init: forward
  staleness: 0
  temperature: 0
  beta: 1
  nudge: fixed
learning:
  optimizer: adam
  rate: 0.01
  schedule: constant
  warmup: 0
  weight_decay: 0
  batch: 15
  epochs: 2
  patience: 0
  holdout: 0
runtime: live
provenance:
  data_hash: "xxh64:1aceee45b1f327a9"
  chosen_hash: "xxh64:570641725f6dfd5e"
  derived:
    precision: float32
    data:
      test_fraction: 0.2
      validation_fraction: 0
      split: random
      task: classification
      normalize: standard
    network:
      form: post
      loss: cross-entropy
      hidden_loss: squared
      kind: predictive
      feedback: transpose
      scaling: standard
    algorithm: pc
    inference:
      rate: auto
      momentum: auto
      tolerance: auto
      steps: 1000
      init: forward
      beta: 1
      nudge: fixed
    learning:
      optimizer: adam
      schedule: constant
      weight_decay: 0
      batch: 15
      patience: 0
      holdout: 0
    runtime: live
