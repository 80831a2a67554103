"""models.py FOLDER: writes the models and the hostile source that the tests explain."""

import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[2]
sys.path += [str(TESTS / "onnx/Inputs"), str(TESTS / "torch/Inputs")]

from archive import Program, meta  # noqa: E402
from wire import FLOAT, field, graph, model, node, port, tensor  # noqa: E402

HOSTILE = "</script><img src=x onerror=window.broken=1><!--<script>&amp;\"'\\\u2028${x}"


def layers(count, rows, width, name=""):
    """x -> tanh(x w + b), so many times."""
    nodes, weights = [], []
    for i in range(count):
        weights.append(tensor(f"w{i}", [width, width], [0.01 * i] * width * width, FLOAT))
        weights.append(tensor(f"b{i}", [width], [0.1] * width, FLOAT))
        nodes.append(node(f"p{i} = MatMul x{i} w{i}") + field(3, name))
        nodes += [node(f"s{i} = Add p{i} b{i}"), node(f"x{i + 1} = Tanh s{i}")]
    return model(graph([port("x0", [rows, width], FLOAT)], nodes, f"x{count}", *weights))


def exported(path):
    """Its nodes quote the word `code` from the lines 10 and 11 of net.py."""
    p, row = Program(), meta([8])
    y = p.op("aten.exp.default", row, self_=p.user("x", row))
    p.giving(p.op("aten.mul.Tensor", row, self_=y, other=y)).save(path)


def hostile_source():
    text = f"double f(double x, long n) {{  /* {HOSTILE} */\n".encode()
    text += b"  for (long i = 0; i < n; i++) x = x * x;  // \xff\xc0\x80 \x1b[2J\r\n"
    return text + b"  return x;  // " + "\u00e9".encode() * 5000 + b"\n}"


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True)
    (folder / "net.onnx").write_bytes(layers(3, 64, 64, HOSTILE))
    (folder / "rows.onnx").write_bytes(layers(2, "n", 8))
    (folder / "deep.onnx").write_bytes(layers(400, 2, 2))
    (folder / "<img src=x onerror=window.broken=1>.c").write_bytes(hostile_source())
    exported(folder / "net.pt2")
