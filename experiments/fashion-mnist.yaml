# Classify Fashion-MNIST's clothes with 784-128-128-128-10; downloads the data once
data:
  train: fashion-mnist
network:
  hidden: [128, 128, 128]
learning:
  optimizer: adamw
  rate: 3e-3
  weight_decay: 0.2
  warmup: 0.05
  schedule: cosine
  batch: 128
  epochs: 25
