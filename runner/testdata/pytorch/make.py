"""Writes one small convolutional network under three ways of naming its layers, and what PyTorch predicts with it."""
import json

import torch
from safetensors.torch import save_file
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(
    nn.Conv2d(2, 3, 3, padding=1), nn.GELU(), nn.MaxPool2d(2),
    nn.Conv2d(3, 4, 2), nn.Hardsigmoid(), nn.AvgPool2d(2, stride=1),
    nn.Flatten(), nn.Linear(16, 5), nn.GELU(approximate="tanh"), nn.Linear(5, 2),
).double().requires_grad_(False)
for parameter in model.parameters():
    parameter *= 4  # so that the activations are far from linear

for file, names in {
    "sequential": ["0", "3", "7", "9"],
    "by-name": ["c1", "c2", "h", "y"],
    "by-shape": ["stem", "body", "neck", "head"],
}.items():
    layers = zip(names, (model[i] for i in (0, 3, 7, 9)))
    save_file({f"{name}.{key}": value for name, layer in layers for key, value in layer.state_dict().items()}, f"{file}.safetensors")

x = torch.randn(3, 2, 8, 8).double().round(decimals=2)
with open("rows.json", "w") as out:
    json.dump({"x": x.flatten(1).tolist(), "y": model(x).tolist()}, out)
