"""Writes a small convolutional network and a small transformer, in f32 and f16, into a folder."""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[2] / "onnx/Inputs"))
from wire import FLOAT, INT64, field, graph, header, ints, model, node, port

FLOAT16 = 10
RNG = np.random.default_rng(3)


def weights(dtype, **shapes):
    def one(name, shape):
        values = RNG.normal(size=shape) / np.sqrt(np.prod(shape) / max(shape))
        data = values.astype("f4" if dtype == FLOAT else "f2").tobytes()
        return header(name, shape, dtype) + field(9, data)

    return [one(name, shape) for name, shape in shapes.items()]


def convolutional(dtype):
    """Kinks would let one rounding in f16 move a whole term of a gradient."""
    kink, pool = ("Relu", "MaxPool") if dtype == FLOAT else ("Tanh", "AveragePool")
    nodes = [
        node("a = Conv x w1 b1", pads=[1, 1, 1, 1]),
        node(f"r = {kink} a"),
        node(f"p = {pool} r", kernel_shape=[2, 2], strides=[1, 1]),
        node("c = Conv p w2", pads=[1, 1, 1, 1], strides=[2, 2]),
        node("m = GlobalAveragePool c"),
        node("f = Flatten m"),
        node("z = MatMul f w3"),
        node("y = Softmax z"),
    ]
    own = weights(dtype, w1=[9, 3, 3, 3], b1=[9], w2=[10, 9, 3, 3], w3=[10, 4])
    return model(graph([port("x", [2, 3, 9, 8], dtype)], nodes, "y", *own))


def transformer(dtype):
    """Its sequence may have any length."""
    nodes = [node("e = Gather table ids"), node("n = LayerNormalization e scale")]
    for name in "qkv":
        nodes += [
            node(f"{name}0 = MatMul n w{name}"),
            node(f"{name}1 = Reshape {name}0 heads"),
            node(f"{name} = Transpose {name}1", perm=[1, 2, 0] if name == "k" else [1, 0, 2]),
        ]
    nodes += [
        node("s = MatMul q k"),
        node("p = Softmax s"),
        node("o = MatMul p v"),
        node("o1 = Transpose o", perm=[1, 0, 2]),
        node("o2 = Reshape o1 whole"),
        node("g = Gelu o2"),
        node("y = Add g e"),
    ]
    own = weights(dtype, table=[5, 40], scale=[40], wq=[40, 40], wk=[40, 40], wv=[40, 40])
    shapes = [ints("heads", -1, 2, 20), ints("whole", -1, 40)]
    return model(graph([port("ids", ["length"], INT64)], nodes, "y", *own, *shapes))


folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for name, dtype in [("f32", FLOAT), ("f16", FLOAT16)]:
    (folder / f"convolutional_{name}.onnx").write_bytes(convolutional(dtype))
    (folder / f"convolutional_{name}.inputs").write_text(f"x: tensor<2x3x9x8x{name}>")
    (folder / f"transformer_{name}.onnx").write_bytes(transformer(dtype))
    (folder / f"transformer_{name}.inputs").write_text("ids: tensor<37xi64>")
