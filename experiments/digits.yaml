# Classify 8×8 handwritten digits, settling every batch before it learns
data:
  train: digits
  normalize: unit
learning:
  rate: 1e-2
  schedule: cosine
  batch: 32
  epochs: 20
