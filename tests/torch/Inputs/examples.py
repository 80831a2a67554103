"""examples.py FOLDER: writes the models of examples/digits and examples/forces, without PyTorch."""

import math
import random
import sys
from pathlib import Path
from typing import Any

from archive import Json, Program, Tensor, meta, symbol
from programs import write

N = symbol("s0")


def layer(p: Program, name: str, shape: list[int], dtype: str = "f32") -> dict[str, Tensor]:
    """A weight and a bias, drawn as PyTorch draws them."""
    bound, parts = 1 / math.sqrt(math.prod(shape[1:])), {"weight": shape, "bias": shape[:1]}
    numbers = {
        k: [random.uniform(-bound, bound) for _ in range(math.prod(v))] for k, v in parts.items()
    }
    return {
        k: p.weight(f"{name}.{k}", meta(v, dtype), numbers[k], "parameter")
        for k, v in parts.items()
    }


def digits(p: Program) -> None:
    x, labels = p.user("images", meta([N, 1, 8, 8])), p.user("labels", meta([N], "i64"))
    for name, inputs, outputs, side in (("first", 1, 16, 8), ("second", 16, 32, 4)):
        full, pooled = meta([N, outputs, side, side]), meta([N, outputs, side // 2, side // 2])
        weights = layer(p, name, [outputs, inputs, 3, 3])
        x = p.op("aten.conv2d.default", full, input=x, **weights, padding=[1, 1])
        x = p.op("aten.relu.default", full, self_=x)
        x = p.op("aten.max_pool2d.default", pooled, self_=x, kernel_size=[2, 2])
    x = p.op("aten.flatten.using_ints", meta([N, 128]), self_=x, start_dim=1)
    x = p.op("aten.linear.default", meta([N, 10]), input=x, **layer(p, "last", [10, 128]))
    p.giving(p.op("aten.cross_entropy_loss.default", meta([]), self_=x, target_=labels), x)


def energy(p: Program) -> None:
    def doubles(*sizes: int | str) -> Json:
        return meta(sizes, "f64")

    def op(name: str, about: Json, x: Tensor, **others: Any) -> Tensor:
        return p.op(f"aten.{name}.default", about, self_=x, **others)

    pairs, hidden, positions = (
        doubles(N, N, 1),
        doubles(N, N, 8),
        p.user("positions", doubles(N, 3)),
    )
    x = op("sub", doubles(N, N, 3), op("unsqueeze", doubles(N, 1, 3), positions), other=positions)
    x = op("sum", pairs, op("square", doubles(N, N, 3), x), dim=[2], keepdim=True)
    x = op("exp", pairs, op("neg", pairs, x))
    x = op("tanh", hidden, op("linear", hidden, x, **layer(p, "pair.0", [8, 1], "f64")))
    x = op("sum", doubles(), op("linear", pairs, x, **layer(p, "pair.2", [1, 8], "f64")))
    spring = op("sum", doubles(), op("square", doubles(N, 3), positions))
    p.giving(op("add", doubles(), x, other=spring))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    random.seed(0)
    for make in (digits, energy):
        write(folder / make.__name__, make)
