"""model.py FILE: exports a small convolutional classifier with its loss, untrained."""

import sys

import torch
from torch import Tensor, nn


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.Conv2d(1, 16, 3, padding=1), nn.Conv2d(16, 32, 3, padding=1)
        self.pool, self.last = nn.MaxPool2d(2), nn.Linear(128, 10)

    def forward(self, images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        x = self.pool(self.first(images).relu())
        scores = self.last(self.pool(self.second(x).relu()).flatten(1))
        return nn.functional.cross_entropy(scores, labels), scores


torch.manual_seed(0)
example = torch.zeros(4, 1, 8, 8), torch.zeros(4, dtype=torch.int64)
sizes = {0: torch.export.Dim("batch")}
program = torch.export.export(Classifier(), example, dynamic_shapes=(sizes, sizes))
torch.export.save(program, sys.argv[1])
