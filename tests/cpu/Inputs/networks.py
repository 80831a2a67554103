"""Seeded random networks: the tuned kernels against the plain loops of --debug.

usage: networks.py FOLDER FIRST_SEED COUNT [OPTION]...

Sizes are odd and large enough for tiles, threads, packing and Winograd. Values and gradients must
agree to rounding, and must be the same bits on one thread as on three.
"""

import random
import subprocess
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2] / "onnx" / "Inputs"))
import wire

TOLERANCES = {np.float32: 1e-4, np.float64: 1e-11}


class Network:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.dtype = self.pick(np.float32, np.float32, np.float64)
        self.tag = wire.FLOAT if self.dtype is np.float32 else wire.DOUBLE
        self.nodes, self.weights, self.names, self.story = [], [], [], []

    def pick(self, *choices):
        return self.random.choice(choices)

    def op(self, operator, *inputs, **attributes):
        name = f"t{len(self.nodes)}"
        self.nodes.append(wire.node(f"{name} = {operator} {' '.join(inputs)}", **attributes))
        self.story.append(f"{name} = {operator} {' '.join(inputs)} {attributes or ''}")
        return name

    def weight(self, *shape, fan=1):
        name = "w" + "x".join(map(str, shape)) + f"n{len(self.weights)}"
        data = (self.numbers.normal(size=shape) / fan**0.5).astype(self.dtype)
        self.weights.append(wire.header(name, shape, self.tag) + wire.field(9, data.tobytes()))
        self.names.append(name)
        return name

    def ints(self, *values):
        name = f"i{len(self.weights)}"
        self.weights.append(wire.ints(name, *values))
        return name

    def activation(self, x):
        return self.op(self.pick("Tanh", "Sigmoid", "Gelu", "Softplus", "Identity"), x)

    def convolution(self, x, channels, outputs, groups=1):
        size, stride = self.pick((1, 1), (3, 1), (3, 1), (3, 1), (3, 2), (5, 1), (1, 2))
        dilation = self.pick(1, 1, 1, 2)
        filters = self.weight(outputs, channels // groups, size, size, fan=channels * size / groups)
        geometry = {"pads": [size // 2 * dilation] * 4, "dilations": [dilation] * 2}
        bias = self.pick([], [self.weight(outputs)])
        return self.op("Conv", x, filters, *bias, strides=[stride] * 2, group=groups, **geometry)

    def image_layer(self, x, channels):
        outputs = self.pick(3, 16, 24, 35, 64, 100)
        kind = self.pick(*["plain"] * 3, "depthwise", "grouped", "residual", "pool", "up", "norm")
        if kind == "plain" or (kind == "grouped" and channels % 2):
            return self.activation(self.convolution(x, channels, outputs)), outputs
        if kind == "grouped":
            return self.convolution(x, channels, 2 * outputs, 2), 2 * outputs
        if kind == "depthwise":
            return self.activation(self.convolution(x, channels, channels, channels)), channels
        if kind == "residual":
            y = self.op(
                "Conv", x, self.weight(channels, channels, 3, 3, fan=9 * channels), pads=[1] * 4
            )
            return self.op("Add", x, self.activation(y)), channels
        if kind == "pool":
            y = self.op("AveragePool", x, kernel_shape=[3, 3], pads=[1] * 4)
            return self.op("Concat", x, y, axis=1), 2 * channels
        if kind == "up":
            size, stride = self.pick((2, 2), (3, 1))
            filters = self.weight(channels, 20, size, size, fan=channels)
            return self.op("ConvTranspose", x, filters, strides=[stride] * 2), 20
        scale, shift = self.weight(channels), self.weight(channels)
        y = self.op("InstanceNormalization", x, scale, shift, epsilon=0.1)
        return self.op("Mul", y, self.op("GlobalAveragePool", x)), channels

    def linear(self, x, width, outputs):
        matrix = self.pick((width, outputs), (outputs, width))
        w = self.weight(*matrix, fan=width)
        y = self.op("MatMul", x, w if matrix[0] == width else self.op("Transpose", w))
        return self.pick(y, self.op("Add", y, self.weight(outputs)))

    def attention(self, x, width):
        heads, each = self.pick((2, 16), (3, 20), (1, 40))
        split = self.ints(0, 0, heads, each)
        orders = [0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]
        q, k, v = (
            self.op(
                "Transpose",
                self.op("Reshape", self.linear(x, width, heads * each), split),
                perm=order,
            )
            for order in orders
        )
        y = self.op("MatMul", self.op("Softmax", self.op("MatMul", self.op("Tanh", q), k)), v)
        y = self.op("Transpose", y, perm=orders[0])
        return self.op("Reshape", y, self.ints(0, 0, heads * each)), heads * each

    def token_layer(self, x, width):
        kind = self.pick("linear", "linear", "attention", "norm", "extreme")
        if kind == "linear":
            outputs = self.pick(1, 10, 48, 67, 130, 1500 if width < 100 else 64)
            return self.activation(self.linear(x, width, outputs)), outputs
        if kind == "attention":
            return self.attention(x, width)
        if kind == "extreme":
            top = self.op("ReduceLogSumExp", x, self.ints(self.pick(0, 1, 2)))
            return self.op("Sub", x, top), width
        scale, shift = self.weight(width), self.weight(width)
        return self.op("LayerNormalization", x, scale, shift, epsilon=0.1), width

    def build(self):
        """Gives the file and an input."""
        is_image = self.pick(True, False)
        width = self.pick(3, 17, 32, 72)
        shape = [self.pick(1, 2, 3), self.pick(1, 7, 50, 131), width]
        if is_image:
            shape = [shape[0], width, self.pick(5, 8, 14), self.pick(7, 12, 19)]
        declared = list(shape)
        for axis in self.pick([], [], [0], [0, 3 if is_image else 1]):
            declared[axis] = f"n{axis}"
        self.story.append(f"x {declared} {shape} {self.dtype.__name__}")
        x = "x"
        if is_image and self.pick(True, False, False):
            x = self.op("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4)
        for _ in range(3):
            x, width = (self.image_layer if is_image else self.token_layer)(x, width)
        graph = wire.graph([wire.port("x", declared, self.tag)], self.nodes, x, *self.weights)
        return wire.model(graph), self.numbers.normal(size=shape).astype(self.dtype)


def cotan(folder, *arguments):
    done = subprocess.run(
        ["cotan", *arguments], cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, f"cotan {' '.join(arguments)}: {done.returncode} {done.stderr}"


def results(folder, library, name, *options):
    cotan(folder, "run", library, "--input", "x.npy", "--output", name, *options)
    return {path.name: np.load(path) for path in (folder / name).glob("*.npy")}


def check(folder, n, options):
    folder.mkdir(parents=True)
    model, x = n.build()
    (folder / "m.onnx").write_bytes(model)
    np.save(folder / "x.npy", x)
    trained = ["x", *(name for name in n.names if n.pick(True, False))]
    derivatives = n.pick([], ["--grad", ",".join(trained)], ["--grad", ",".join(trained)])
    n.story.append(" ".join(derivatives))
    cotan(folder, "build", "m.onnx", "-o", "plain", "--debug", *derivatives)
    cotan(folder, "build", "m.onnx", "-o", "tuned", "--wrapper-opt", "O0", *derivatives, *options)
    seed = []
    if derivatives:
        shape = results(folder, "tuned", "value", "--value")["result0.npy"].shape
        np.save(folder / "seed.npy", n.numbers.normal(size=shape).astype(n.dtype))
        seed = ["--seed", "seed.npy"]
    wanted = results(folder, "plain", "wanted", *seed)
    one = results(folder, "tuned", "one", "--threads", "1", *seed)
    three = results(folder, "tuned", "three", "--threads", "3", *seed)
    assert wanted.keys() == one.keys() and wanted
    largest = max(1, *(np.abs(array).max() for array in wanted.values()))
    for name, array in wanted.items():
        scale = max(np.abs(array).max(), largest / 100)  # a gradient may be zero but for rounding
        error = np.abs(one[name] - array).max() / scale
        assert error < TOLERANCES[n.dtype], f"{name} is off by {error}"
        assert one[name].tobytes() == three[name].tobytes(), f"{name} depends on the threads"


def main():
    folder, first, count, *options = sys.argv[1:]
    failures = 0
    for seed in range(int(first), int(first) + int(count)):
        network = Network(seed)
        try:
            check(Path(folder) / str(seed), network, options)
        except AssertionError as failure:
            print(f"seed {seed}: {failure}", *network.story, sep="\n  ", flush=True)
            failures += 1
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
