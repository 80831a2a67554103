"""Write the models of the tests into a folder. The docstrings say what each computes."""

import struct
import sys
from pathlib import Path

from wire import (
    BOOL,
    FLOAT,
    FLOAT8,
    INT64,
    UINT8,
    Reference,
    external,
    function,
    graph,
    ints,
    model,
    node,
    port,
    tensor,
)

X = [port("x", ["n"])]


def wave(name: str, *shape: int) -> bytes:
    count = 1
    for size in shape:
        count *= size
    return tensor(name, shape, [(i * i * 37 % 101 - 48.3) / 60 for i in range(count)])


def layer() -> bytes:
    """sum(relu(w x + b)), for w = [[1, 2], [3, -4], [1, 0]] and b = [1, 1, -1]."""
    nodes = [node("a = MatMul w x"), node("s = Add a b"), node("r = Relu s")]
    weights = [tensor("w", [3, 2], [1, 2, 3, -4, 1, 0]), tensor("b", [3], [1, 1, -1])]
    inputs = [port("x", [2]), port("b", [3])]
    return model(graph(inputs, [*nodes, node("y = ReduceSum r", keepdims=0)], "y", *weights))


def shapes() -> bytes:
    """The sums of the two halves of x, and the positions of x times x, with computed shapes."""
    nodes = [
        node("size = Shape x"),
        node("half = Div size two"),
        node("shape = Concat two half", axis=0),
        node("rows = Reshape x shape"),
        node("sums = ReduceSum rows one", keepdims=0),
        node("end = Squeeze size"),
        node("places = Range from end by"),
        node("reals = CastLike places x"),
        node("ramp = Mul reals x"),
    ]
    scalars = [tensor("from", [], [0], INT64), tensor("by", [], [1], INT64)]
    return model(graph(X, nodes, "sums ramp", ints("two", 2), ints("one", 1), *scalars))


def dropout(**attributes: int) -> bytes:
    """Drops three quarters."""
    nodes = [node("y = Dropout x ratio trains", **attributes)]
    settings = [tensor("ratio", [], [0.75]), tensor("trains", [], [1], BOOL)]
    return model(graph(X, nodes, "y", *settings))


def steps() -> bytes:
    inputs = [port(name, []) for name in ("start", "limit", "delta")]
    return model(graph(inputs, [node("y = Range start limit delta")], "y"))


def broadcast() -> bytes:
    return model(graph([*X, port("y", ["m"])], [node("z = Mul x y")], "z"))


def lookup() -> bytes:
    """[10, 20, 30][i], and x with those put at i."""
    nodes = [node("y = Gather table i"), node("z = ScatterElements table i x")]
    inputs = [port("i", ["n"], INT64), *X]
    return model(graph(inputs, nodes, "y z", tensor("table", [3], [10, 20, 30])))


def ties() -> bytes:
    nodes = [
        node("image = Reshape x shape"),
        node("pooled = MaxPool image", kernel_shape=[2], strides=[2]),
        node("top = ReduceMax y", keepdims=0),
        node("both = Add pooled top"),
    ]
    return model(graph([*X, port("y", ["m"])], nodes, "both", ints("shape", 1, 1, -1)))


def largest() -> bytes:
    return model(graph(X, [node("values places = TopK x k")], "values places", ints("k", 5)))


def mirror() -> bytes:
    """Drops the first element, and then reflects three."""
    return model(graph(X, [node("y = Pad x pads", mode="reflect")], "y", ints("pads", -1, 3)))


def frames() -> bytes:
    """The sums and differences of pairs, from a signal that lacks the axis of complex parts."""
    nodes = [node("signal = Reshape x row"), node("y = STFT signal step window")]
    settings = [ints("row", 1, -1), tensor("step", [], [2], INT64), tensor("window", [2], [1, 1])]
    return model(graph(X, nodes, "y", *settings))


def detector() -> bytes:
    """Of three boxes, the first two overlap. Gives those kept, and the image's mean in each."""
    nodes = [
        node("kept = NonMaxSuppression boxes scores most limit"),
        node("places = Gather kept column", axis=1),
        node("owners = Gather kept first", axis=1),
        node("all = Gather boxes first"),
        node("chosen = Gather all places"),
        node("y = RoiAlign image chosen owners"),
    ]
    boxes = tensor("boxes", [1, 3, 4], [0, 0, 2, 2, 0, 0, 2, 1.5, 2, 0, 3, 1])
    numbers = [tensor("limit", [], [0.5]), ints("most", 9)]
    numbers += [tensor("column", [], [2], INT64), tensor("first", [], [0], INT64)]
    inputs = [port("image", [1, 1, 2, 3]), port("scores", [1, 1, 3])]
    return model(graph(inputs, nodes, "y places", boxes, *numbers))


def deformed() -> bytes:
    """The first pixel of each window of two, plus ten times the second, each at its offset."""
    inputs = [port("x", [1, 1, 3]), port("offsets", [1, 2, 2])]
    weight = tensor("w", [1, 1, 2], [1, 10])
    return model(graph(inputs, [node("y = DeformConv x w offsets")], "y", weight))


def integers() -> bytes:
    nodes = [node("q = Div a b"), node("top = ReduceMax a"), node("f = Cast q", to=FLOAT)]
    return model(graph([port("a", ["n"], UINT8), port("b", ["n"], UINT8)], nodes, "q top f"))


def branch() -> bytes:
    """x x if c, and else x twice over, one after the other."""
    yes = graph("", [node("square = Mul x x")], "square")
    no = graph("", [node("twice = Concat x x", axis=0)], "twice")
    nodes = [node("y = If c", then_branch=yes, else_branch=no)]
    return model(graph([*X, port("c", [], BOOL)], nodes, "y"))


def powers() -> bytes:
    """Multiplies by x up to `most` times, while that stays below 20. Gives the last, and all."""
    steps = [node("next = Mul product x"), node("again = Less next limit")]
    body = graph("i go product", steps, "again next next", tensor("limit", [], [20]))
    starts = [tensor("yes", [], [True], BOOL), tensor("one", [], [1])]
    nodes = [node("last all = Loop most yes one", body=body)]
    return model(graph([port("x", []), port("most", [], INT64)], nodes, "last all", *starts))


def doubling() -> bytes:
    """x, with its squares appended, `count` times."""
    steps = [node("squares = Mul v v"), node("longer = Concat v squares", axis=0)]
    nodes = [node("y = Loop count _ x", body=graph("i go v", steps, "go longer"))]
    return model(graph([*X, port("count", [], INT64)], nodes, "y"))


def scan() -> bytes:
    """The products of x from its end, in the order of x."""
    body = graph("product item", [node("next = Mul product item")], "next next")
    backward = {"scan_input_directions": [1], "scan_output_directions": [1]}
    nodes = [node("whole parts = Scan one x", body=body, num_scan_inputs=1, **backward)]
    return model(graph(X, nodes, "whole parts", tensor("one", [], [1])))


def functions() -> bytes:
    """Negative elements times 0.5, and then times 4."""
    leak = function("Leak", [node("y = LeakyRelu x", alpha=Reference("slope"))], slope=4.0)
    nodes = [node("a = local::Leak x", slope=0.5), node("y = local::Leak a")]
    return model(graph(X, nodes, "y"), leak)


def axes() -> bytes:
    nodes = [node("m = Mul x w"), node("y = ReduceSum m axes", keepdims=0)]
    return model(graph([*X, port("axes", [1], INT64)], nodes, "y", tensor("w", [2, 1], [1, 10])))


def scales() -> bytes:
    nodes = [node("a = Resize x _ fixed"), node("y = Resize a _ scales")]
    return model(
        graph([*X, port("scales", [1], FLOAT)], nodes, "y", tensor("fixed", [1], [2], FLOAT))
    )


def vision() -> bytes:
    nodes = [
        node("a = Reshape x shape"),
        node("b = Conv a w", group=2, pads=[1, 0, 1, 1], strides=[1, 2]),
        node("c = BatchNormalization b scale bias mean variance"),
        node("d = Mish c"),
        node("e = ConvTranspose d back", strides=[2, 1], pads=[1, 0, 0, 0]),
        node("f = AveragePool e", kernel_shape=[2, 2], pads=[1, 1, 0, 0], strides=[2, 2]),
        node("g = Resize f _ _ sizes", mode="cubic", axes=[2, 3]),
        node("y = InstanceNormalization g scale bias"),
    ]
    weights = [wave("w", 2, 1, 2, 2), wave("back", 2, 2, 2, 2), wave("scale", 2), wave("bias", 2)]
    statistics = [wave("mean", 2), tensor("variance", [2], [1, 2])]
    lists = [ints("shape", 1, 2, 3, 3), ints("sizes", 3, 3)]
    return model(graph([port("x", [18])], nodes, "y", *weights, *statistics, *lists))


def language() -> bytes:
    nodes = [
        node("a = Reshape x shape"),
        node("b = LayerNormalization a scale"),
        node("c = Attention b a b", q_num_heads=2, kv_num_heads=2, is_causal=1),
        node("d = Gelu c"),
        node("all last = GRU d w r", direction="bidirectional", layout=1, hidden_size=2),
        node("e = CumSum all axis"),
        node("y = LogSoftmax e"),
    ]
    weights = [wave("scale", 4), wave("w", 2, 6, 4), wave("r", 2, 6, 2)]
    lists = [ints("shape", 1, 3, 4), ints("axis", 1)]
    return model(graph([port("x", [12])], nodes, "y last", *weights, *lists), opset=23)


def stored(**entries: str) -> bytes:
    return model(graph(X, [node("y = Mul x w")], "y", external("w", [2], **entries)))


def single(text: str, *initializers: bytes, opset: int = 20, **attributes: int) -> bytes:
    return model(
        graph([port("x", [2])], [node(text, **attributes)], "y", *initializers), opset=opset
    )


def faulty() -> dict[str, bytes]:
    nested = graph("", [], "x")
    for _ in range(2000):
        nested = graph("", [node("y = If c", then_branch=nested)], "y")
    inner = graph("", [node("hidden = Unique x")], "hidden")
    unknown = [
        node("a = Unique x"),
        node("b\x1b[2J = com.example::Magic a"),
        node("y = If a", then_branch=inner, else_branch=graph("", [], "x")),
    ]
    again = function("Again", [node("y = local::Again x")])
    return {
        "unknown": model(graph(X, unknown, "y")),
        "truncated": layer()[:-9],
        "text": b"version https://git-lfs.example/spec/v1\n",
        "deep": model(nested),
        "recursive": model(graph(X, [node("y = local::Again x")], "y"), again),
        "undefined": single("y = Add x y"),
        "attribute": single("y = Relu x", slope=2),
        "future": single("y = Relu x", opset=99),
        "mismatch": single("y = Add x w", tensor("w", [3], [1, 2, 3])),
        "names": single("y = Relu x", *(ints(name, 1) for name in ("", " e", "\x01", "\x01e"))),
        "mixed": single("y = Add x w", ints("w", 1, 2)),
        "short": single("y = Add x w", tensor("w", [2], [1])),
        "huge": single("y = Expand x w", ints("w", 2**40, 2**40, 2)),
        "float8": single("y = Add x w", tensor("w", [2], [1, 2], FLOAT8)),
    }


def main() -> None:
    root = Path(sys.argv[1])
    folder = root / "models"
    folder.mkdir(parents=True)
    for place in (root, folder):
        (place / "weights.data").write_bytes(b"abc" + struct.pack("<2d", 3, 5))
    (folder / "link.data").symlink_to(root / "weights.data")
    makers = [layer, shapes, broadcast, lookup, ties, integers, branch, powers, doubling, scan]
    makers += [largest, functions, axes, scales, vision, language, dropout, steps]
    makers += [mirror, frames, detector, deformed]
    models = {make.__name__: make() for make in makers} | faulty()
    models["seeded"] = dropout(seed=1)
    models["external"] = stored(location="weights.data", offset="3", length="16")
    models["beyond"] = stored(location="weights.data", offset="4")
    models["missing"] = stored(location="none.data")
    models["parent"] = stored(location="../weights.data")
    models["absolute"] = stored(location=str(root.resolve() / "weights.data"))
    models["linked"] = stored(location="link.data")
    for name, data in models.items():
        (folder / f"{name}.onnx").write_bytes(data)


if __name__ == "__main__":
    main()
