"""model.py FILE: exports the energy of any number of atoms. A small network gives that of each
pair, from its distance, and a spring holds the atoms together. The weights are random."""

import sys

import torch
from torch import Tensor, nn


class Energy(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.pair = nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 1))

    def forward(self, positions: Tensor) -> Tensor:
        gaps = positions[:, None] - positions
        nearness = (-gaps.square().sum(2, keepdim=True)).exp()
        return self.pair(nearness).sum() + positions.square().sum()


torch.manual_seed(0)
example = torch.randn(5, 3, dtype=torch.float64)
sizes = {0: torch.export.Dim("atoms")}
program = torch.export.export(Energy().double(), (example,), dynamic_shapes=(sizes,))
torch.export.save(program, sys.argv[1])
