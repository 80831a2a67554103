"""Compare operators with ONNX Runtime on random attributes, which the node tests hardly vary.

Each family is one model with many nodes. It is built with its sizes left open, run at two sizes,
and then checked against finite differences.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

TOLERANCE = 1e-4  # relative to the largest value
CHANNELS = 4
SHAPES = [(2, CHANNELS, 8, 7), (1, CHANNELS, 7, 10)]


class Graph:
    """Its one input is the image "x". An array among a node's inputs becomes an initializer."""

    def __init__(self, seed: int) -> None:
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[onnx.TensorProto] = []

    def pick(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def ints(self, count: int, least: int, most: int) -> list[int]:
        return [self.random.randint(least, most) for _ in range(count)]

    def reals(self, *shape: int) -> np.ndarray:
        return self.numbers.uniform(-1, 1, shape).astype(np.float32)

    def name(self, value: str | np.ndarray | list[int]) -> str:
        if isinstance(value, str):
            return value
        name = f"w{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def add(self, operator: str, *inputs: str | np.ndarray | list[int], **attributes: Any) -> str:
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, map(self.name, inputs), [name], **attributes))
        return name


def padding(g: Graph, sizes: list[int], dilates: bool = True) -> dict[str, Any]:
    if g.pick(True, False, False):
        return {"auto_pad": g.pick("SAME_UPPER", "SAME_LOWER", "VALID")}
    pads = [g.random.randrange(size) for size in sizes * 2]
    return {"pads": pads, "dilations": g.ints(2, 1, 2 if dilates else 1)}


def convolutions(g: Graph) -> str:
    groups, sizes = g.pick(1, 2, 4), g.ints(2, 1, 3)
    common = {"group": groups, "strides": g.ints(2, 1, 3), **padding(g, sizes)}
    if g.pick(True, False):
        weight = g.reals(2 * groups, CHANNELS // groups, *sizes)
        return g.add("Conv", "x", weight, g.reals(2 * groups), **common)
    if "auto_pad" in common:
        common["strides"] = [min(pair) for pair in zip(common["strides"], sizes, strict=True)]
    else:
        common["output_padding"] = [g.random.randrange(step) for step in common["strides"]]
    return g.add("ConvTranspose", "x", g.reals(CHANNELS, 2, *sizes), g.reals(2 * groups), **common)


def pools(g: Graph) -> str:
    sizes, operator = g.ints(2, 2, 3), g.pick("MaxPool", "AveragePool", "LpPool")
    attributes = {"kernel_shape": sizes, "strides": g.ints(2, 1, 2), **padding(g, sizes)}
    if "pads" in attributes:
        attributes["ceil_mode"] = g.pick(0, 1)
    if operator == "AveragePool":
        attributes["count_include_pad"] = g.pick(0, 1)
    return g.add(operator, "x", **attributes)


def moves(g: Graph) -> str:
    def bound() -> int:
        return g.pick(-(2**62), -20, -5, -1, 0, 1, 3, 6, 20, 2**62)

    if g.pick(True, False):
        steps = [g.pick(-3, -1, 1, 2), 1]
        return g.add("Slice", "x", [bound(), 1], [bound(), -1], g.pick([2, 3], [-1, 1]), steps)
    mode = g.pick("constant", "reflect", "edge", "wrap")
    pads = g.ints(4, -2, 4)
    return g.add("Pad", "x", pads, np.array(0.5, np.float32), [2, 3], mode=mode)


def scans(g: Graph) -> str:
    x, axis = g.pick(("x", g.pick(1, 2, 3)), (g.add("Flatten", "x", axis=0), 1))
    if g.pick(True, False):
        return g.add("CumSum", x, np.array(axis), exclusive=g.pick(0, 1), reverse=g.pick(0, 1))
    values = g.add("TopK", x, g.ints(1, 1, CHANNELS), axis=axis, largest=g.pick(0, 1))
    g.nodes[-1].output.append(f"{values}.indices")
    return values


def resizes(g: Graph) -> str:
    alignments = ("half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners")
    how = {"mode": g.pick("nearest", "linear", "cubic")}
    how["nearest_mode"] = g.pick("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")
    how["coordinate_transformation_mode"] = g.pick(*alignments)
    scales = np.array([1, 1, g.pick(1, 2, 4), g.pick(2, 4)], np.float32)
    return g.add("Resize", "x", "", scales, **how)


def recurrences(g: Graph) -> str:
    operator, gates = g.pick(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    direction, width = g.pick("forward", "reverse", "bidirectional"), 3
    count = 2 if direction == "bidirectional" else 1
    x = g.add("Transpose", g.add("ReduceMean", "x", [0], keepdims=0), perm=[2, 1, 0])
    shapes = [(gates * width, CHANNELS), (gates * width, width), (2 * gates * width,)]
    batch = g.add("Shape", x, start=1, end=2)
    lengths = g.add("Slice", np.array([3, 7, 1, 5, 7, 2, 6, 4], np.int32), [0], batch)
    inputs = [x, *(g.reals(count, *shape) for shape in shapes), g.pick("", lengths)]
    attributes = {"direction": direction, "hidden_size": width}
    if operator == "GRU":
        attributes["linear_before_reset"] = g.pick(0, 1)
    if operator == "LSTM":
        inputs += ["", "", g.reals(count, 3 * width)]
        attributes["input_forget"] = g.pick(0, 1)
    return g.add(operator, *inputs, **attributes)


def cotan(*arguments: str | Path) -> bool:
    done = subprocess.run(["cotan", *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        print(done.stdout[-2000:] + done.stderr)
    return not done.returncode


def agrees(got: np.ndarray, wanted: np.ndarray) -> bool:
    bound = TOLERANCE * np.abs(wanted).max(initial=0)
    return got.shape == wanted.shape and bool((np.abs(got - wanted) <= bound).all())


def passes(family: Callable[[Graph], str], seed: int, count: int, scratch: Path) -> bool:
    g = Graph(seed)
    names = [family(g) for _ in range(count)]
    image = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["n", CHANNELS, "h", "w"])
    outputs = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names]
    graph = helper.make_graph(g.nodes, "g", [image], outputs, g.initializers)
    path, x, library = scratch / "model.onnx", scratch / "x.npy", scratch / "library"
    opsets = [helper.make_opsetid("", 22)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
    session, failures = onnxruntime.InferenceSession(path), 0
    if not cotan("build", path, "-o", library):
        return False
    for shape in SHAPES:
        np.save(x, g.reals(*shape))
        if not cotan("run", library, "--input", x, "--output", scratch):
            return False
        for i, wanted in enumerate(session.run(None, {"x": np.load(x)})):
            if not agrees(np.load(scratch / f"result{i}.npy"), wanted):
                print(f"at {shape}:", helper.printable_node(g.nodes[int(names[i][1:])]))
                failures += 1
    return cotan("check", path, "--input", x) and not failures


def main() -> int:
    families = {f.__name__: f for f in (convolutions, pools, moves, scans, resizes, recurrences)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(families), help=", ".join(families))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=16, help="of nodes in each family")
    options, failures = parser.parse_args(), 0
    for name in options.names:
        with tempfile.TemporaryDirectory() as scratch:
            has_passed = passes(families[name], options.seed, options.count, Path(scratch))
        print(f"{name}: {'passed' if has_passed else 'FAILED'}", flush=True)
        failures += not has_passed
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
