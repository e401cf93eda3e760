seed: 0
precision: float32
data:
  train: iris
  validation_fraction: 0
  split_seed: 0
  normalize: standard
network:
  nodes:
    - name: sepal
      size: 2
      columns: [sepal_length_cm, sepal_width_cm]
    - name: petal
      size: 1
      columns: [petal_length_cm]
    - name: h
      size: 4
      parents: [sepal, petal]
      function: dense
      activation: tanh
      form: post
      loss: squared
      loss_weight: 1
    - name: g
      size: 4
      parents: [h]
      skip: [h]
      function: dense
      activation: tanh
      form: post
      loss: squared
      loss_weight: 10
      learning_rate: 0.02
    - name: kind
      size: 3
      parents: [g, petal]
      function: dense
      activation: softmax
      form: post
      loss_weight: 1
      columns: [species]
    - name: width
      size: 1
      parents: [g]
      function: dense
      activation: identity
      form: post
      loss: huber
      loss_weight: 1
      columns: [petal_width_cm]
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
  optimizer: adam
  rate: 0.01
  schedule: constant
  warmup: 0
  weight_decay: 0
  batch: 30
  epochs: 2
runtime: live
# data: xxh64:0a94461b8ad0557a
