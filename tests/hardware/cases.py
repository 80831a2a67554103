"""What `make test-gpu` runs. prepare.py builds a library for each case, and checks.py calls it."""

import itertools
import sys
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / path) for path in ("bench/gpu", "bindings/python")]
sys.path += [str(ROOT / "tests" / name / "Inputs") for name in ("emulator", "gpu", "full")]

TYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "tf32": torch.float32, "f32": torch.float32}
Shape = tuple[int, int, int]


@dataclass
class Product:
    kind: str
    options: list[str]
    shape: Shape | None  # M, N and K, if the library is built for them alone

    def source(self) -> str:
        t, (m, n, k) = self.kind.removeprefix("t"), self.shape or "???"
        a, b, c = (f"tensor<{rows}x{columns}x{t}>" for rows, columns in ((m, k), (k, n), (m, n)))
        return f"""func.func @product(%a: {a}, %b: {b}) -> {c} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %a, %c0 : {a}
  %n = tensor.dim %b, %c1 : {b}
  %zero = arith.constant 0.0 : {t}
  %empty = tensor.empty({"" if self.shape else "%m, %n"}) : {c}
  %start = linalg.fill ins(%zero : {t}) outs(%empty : {c}) -> {c}
  %c = linalg.matmul ins(%a, %b : {a}, {b}) outs(%start : {c}) -> {c}
  return %c : {c}
}}
"""


def products(is_small: bool) -> dict[str, Product]:
    """By name. Each type comes at any size and at fixed ones, and then f16 with each pipeline."""
    fixed = [(70, 136, 72)] if is_small else [(3452, 2044, 1024), (4096, 4096, 4096)]
    found = {}
    for kind, shape in itertools.product(TYPES, [None, *fixed]):
        size = "x".join(map(str, shape)) if shape else "any"
        found[f"{kind}-{size}"] = Product(kind, ["--tf32"] * (kind == "tf32"), shape)
    found["f16-unpipelined"] = Product("f16", ["--pipeline-depth=1"], fixed[-1])
    schedules, epilogues = ("load-first", "store-first", "tensor-core"), ("peeled", "predicated")
    for schedule, epilogue, depth in itertools.product(schedules, epilogues, range(2, 6)):
        if (schedule, depth) != ("tensor-core", 2) and not is_small:
            choices = {"schedule": schedule, "epilogue": epilogue, "depth": depth}
            options = [f"--pipeline-{key}={value}" for key, value in choices.items()]
            found[f"f16-{schedule}-{epilogue}-{depth}"] = Product("f16", options, fixed[-1])
    return found


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        first, second = self.layer(inputs, outputs, 3, stride), self.layer(outputs, outputs, 3, 1)
        self.main = nn.Sequential(first, nn.ReLU(), second)
        self.short = self.layer(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    @staticmethod
    def layer(inputs: int, outputs: int, size: int, stride: int) -> nn.Module:
        convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
        return nn.Sequential(convolution, nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.main(x) + self.short(x))


def resnet(is_small: bool) -> tuple[nn.Module, Tensor]:
    """The layers of ResNet-18."""
    widths = [8, 16] if is_small else [64, 64, 64, 128, 128, 256, 256, 512, 512]
    model = nn.Sequential(
        *(Residual.layer(3, widths[0], 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)),
        *itertools.starmap(Residual, itertools.pairwise(widths)),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], 1000)),
    )
    return model.eval(), torch.randn((2, 3, 20, 20) if is_small else (16, 3, 224, 224))


def encoder(is_small: bool) -> tuple[nn.Module, Tensor]:
    """A transformer of MiniLM's sizes."""
    words, width, heads, depth = (50, 16, 2, 1) if is_small else (30522, 384, 12, 6)
    layers = [
        nn.TransformerEncoderLayer(width, heads, 4 * width, 0, "gelu", batch_first=True)
        for _ in range(depth)
    ]
    model = nn.Sequential(nn.Embedding(words, width), *layers)
    return model, torch.randint(words, (2, 7) if is_small else (16, 128))


MODELS = {"resnet": resnet, "encoder": encoder}
