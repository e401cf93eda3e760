seed: 0
precision: float32
data:
  train: digits
  test_fraction: 0.2
  validation_fraction: 0
  split_seed: 0
  task: classification
  normalize: standard
network:
  nodes:
    - name: x
      size: 64
    - name: h
      size: 4
      parents: [x]
      function: dense
      activation: identity
      form: post
      loss: squared
      loss_weight: 9
    - name: "y"
      size: 10
      parents: [h]
      function: dense
      activation: identity
      form: post
      loss: squared
      loss_weight: 1
  kind: predictive
  feedback: transpose
algorithm: pc
inference:
  schedule: async
  rate: auto
  momentum: auto
  tolerance: auto
  steps: 77
  init: forward
  staleness: 0
  temperature: 0
  beta: 1
  nudge: fixed
learning:
  optimizer: adam
  rate: 1.0e-05
  schedule: constant
  warmup: 0
  weight_decay: 0
  batch: 128
  epochs: 10
runtime: live
provenance:
  data_hash: "xxh64:1"
  chosen_hash: "xxh64:01c2c8477be38301"
  derived:
    precision: float32
    data:
      test_fraction: 0.2
      validation_fraction: 0
      task: classification
      normalize: standard
    network:
      kind: predictive
      feedback: transpose
    algorithm: pc
    inference:
      schedule: async
      rate: auto
      momentum: auto
      tolerance: auto
      steps: 77
      init: forward
      beta: 1
      nudge: fixed
    learning:
      optimizer: adam
      schedule: constant
      weight_decay: 0
      batch: 128
      epochs: 10
    runtime: live
  derived_nodes:
    - names: [x]
      values:
        size: 64
    - names: [h]
      values:
        function: dense
        activation: identity
        form: post
        loss: squared
        loss_weight: 9
    - names: ["y"]
      values:
        size: 10
        function: dense
        activation: identity
        form: post
        loss: squared
        loss_weight: 1
