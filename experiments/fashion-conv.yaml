# Classify Fashion-MNIST's clothes with two convolutions and a dense layer; downloads the data once
data:
  train: fashion-mnist
  normalize: standard
  validation_fraction: 0.05
network:
  nodes:
    - {name: x}
    - {name: c1, parents: [x], function: conv, channels: 32, kernel: 4, stride: 2, padding: 1, activation: gelu}
    - {name: c2, parents: [c1], function: conv, channels: 64, stride: 2, padding: 1, activation: gelu}
    - {name: h, parents: [c2], size: 128, activation: gelu}
    - {name: y, parents: [h], loss: cross-entropy}
learning: {optimizer: adamw, rate: 3e-3, weight_decay: 0.2, schedule: cosine, warmup: 0.05, batch: 64, epochs: 8}
