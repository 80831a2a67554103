"""Seeded random kernels with any indices: tuned code against the plain loops of --debug.

usage: einsums.py FOLDER FIRST_SEED COUNT [OPTION]...

Axes come in any order, as windows and through tables, and open sizes are also 0 and 1. The data are
small integers and eighths, so that a single wrong element shows in a long sum.
"""

import math
import random
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from networks import cotan

SIZES = 1, 2, 3, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 33, 48, 64, 65, 100, 131, 257, 1030, 4100
MOST_POINTS, MOST_ELEMENTS = 1_500_000, 200_000


class Axis:
    def __init__(self, size, is_open=False):
        self.size, self.is_open = size, is_open


class Tensor(NamedTuple):
    name: str
    axes: list
    element: str

    @property
    def type(self):
        sizes = "".join("?x" if axis.is_open else f"{axis.size}x" for axis in self.axes)
        return f"tensor<{sizes}{self.element}>"


def volume(axes):
    return math.prod(axis.size for axis in axes)


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.element = self.pick("f32", "f32", "f64")
        self.openness = self.pick(0, 0, 0.3, 0.7)
        self.inputs, self.limits, self.lines, self.results, self.sources = [], {}, [], [], {}
        for _ in range(2):
            self.chain()

    def pick(self, *choices):
        return self.random.choice(choices)

    def some(self, axes, share):
        chosen = [axis for axis in axes if self.random.random() < share]
        return self.pick(chosen, self.random.sample(chosen, len(chosen)))

    def new_axes(self, count, room):
        axes = []
        for _ in range(count):
            size = self.pick(*(size for size in SIZES if size <= max(room / volume(axes), 1)))
            axes.append(Axis(size, self.random.random() < self.openness))
        return axes

    def emit(self, text):
        self.lines.append(f"  %v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def input(self, axes, element=None):
        tensor = Tensor(f"%x{len(self.inputs)}", axes, element or self.element)
        self.inputs.append(tensor)
        for position, axis in enumerate(axes):
            self.sources.setdefault(axis, (tensor, position))
        return tensor

    def size_of(self, axis):
        tensor, position = self.sources[axis]
        number = self.emit(f"arith.constant {position} : index")
        return self.emit(f"tensor.dim {tensor.name}, {number} : {tensor.type}")

    def filled(self, axes, value):
        sizes = ", ".join(self.size_of(axis) for axis in axes if axis.is_open)
        scalar = self.emit(f"arith.constant {value} : {self.element}")
        blank = Tensor("", axes, self.element)
        splat = f"tensor.splat {scalar}{f'[{sizes}]' if sizes else ''} : {blank.type}"
        return blank._replace(name=self.emit(splat))

    def kernel(self, box, reads, init, body, sums=None):
        """`sums` spells the indices that are not axes of the box, from their names."""
        names = {axis: f"d{i}" for i, axis in enumerate(box)}
        head = ", ".join(names.values())
        names |= {axis: spell(names) for axis, spell in (sums or {}).items()}
        tensors = [*reads, init]
        maps = (f"affine_map<({head}) -> ({', '.join(map(names.get, t.axes))})>" for t in tensors)
        kinds = ('"parallel"' if axis in init.axes else '"reduction"' for axis in box)
        arguments = (f"%a{i}: {tensor.element}" for i, tensor in enumerate(reads))
        lines = "".join(f"    {line.replace('$', self.element)}\n" for line in body)
        name = self.emit(
            f"linalg.generic {{indexing_maps = [{', '.join(maps)}], "
            f"iterator_types = [{', '.join(kinds)}]}}\n"
            f"    ins({', '.join(t.name for t in reads)} : {', '.join(t.type for t in reads)}) "
            f"outs({init.name} : {init.type}) {{\n"
            f"  ^bb0({', '.join(arguments)}, %old: {self.element}):\n"
            f"{lines}    linalg.yield %new : {self.element}\n  }} -> {init.type}"
        )
        return init._replace(name=name)

    def multiply(self, box, x, y, axes, sums=None):
        init = self.input(axes) if self.pick(0, 0, 0, 1) else self.filled(axes, self.pick(0.0, 1.0))
        body = ["%p = arith.mulf %a0, %a1 : $", "%new = arith.addf %old, %p : $"]
        return self.kernel(box, self.pick([x, y], [y, x]), init, body, sums)

    def factors(self, axes, needed=()):
        """The other factor's axes, those that are new, and the result's."""
        shared = self.some([axis for axis in axes if axis not in needed], 0.5)
        kept = [axis for axis in axes if axis not in shared or self.pick(0, 0, 1)]
        room = MOST_ELEMENTS / max(volume(kept), volume(shared))
        new = self.new_axes(self.pick(0, 1, 1, 1, 2), min(room, MOST_POINTS / volume(axes)))
        return self.some(shared + new, 1), new, self.some(kept + new, 1)

    def product(self, x, _):
        own, new, axes = self.factors(x.axes)
        return self.multiply(x.axes + new, x, self.input(own), axes)

    def meeting(self, x, earlier):
        y = self.pick(*earlier)
        box = x.axes + [axis for axis in y.axes if axis not in x.axes]
        axes = self.some(box, 0.6)
        if volume(box) > MOST_POINTS or volume(axes) > MOST_ELEMENTS:
            return x
        return self.multiply(box, x, y, axes)

    def window(self, x, _):
        sums, taps, positions = {}, [], []
        for axis in self.some([a for a in x.axes if not a.is_open and a.size > 6], 0.8)[:2]:
            tap, stride, gap = self.pick((3, 1, 1), (3, 1, 1), (2, 2, 1), (3, 2, 2), (4, 3, 1))
            p, t = Axis((axis.size - 1 - (tap - 1) * gap) // stride + 1), Axis(tap)
            sums[axis] = lambda n, p=p, t=t, s=stride, g=gap: f"{n[p]} * {s} + {n[t]} * {g}"
            taps.append(t)
            positions.append(p)
        box = [axis for axis in x.axes if axis not in sums] + positions
        own, new, axes = self.factors(box, positions)
        filters = self.input(self.some(own + taps, 1))
        return self.multiply(box + new + taps, x, filters, axes, sums)

    def reduction(self, x, _):
        operator = self.pick("addf", "addf", "maximumf", "minimumf")
        init = self.filled(self.some(x.axes, 0.7), 0.0)
        return self.kernel(x.axes, [x], init, [f"%new = arith.{operator} %old, %a0 : $"])

    def map(self, x, earlier):
        y = self.pick(self.input(self.some(x.axes, 0.6)), *earlier)
        y = y if set(y.axes) <= set(x.axes) else x
        body = [f"%new = arith.{self.pick('addf', 'subf', 'maximumf')} %a0, %a1 : $"]
        if x.axes and self.pick(0, 1):
            body = [
                f"%i = linalg.index {self.random.randrange(len(x.axes))} : index",
                f"%j = arith.constant {self.pick(0, 2, 9)} : index",
                f"%c = arith.cmpi {self.pick('eq', 'slt')}, %i, %j : index",
                "%new = arith.select %c, %a1, %a0 : $",
            ]
        return self.kernel(x.axes, [x, y], self.filled(self.some(x.axes, 1), 0.0), body)

    def gather(self, x, _):
        """Its adjoint is a scatter, whose places repeat."""
        closed = [axis for axis in x.axes if not axis.is_open]
        if not closed:
            return x
        chosen = self.pick(*closed)
        box = [axis for axis in x.axes if axis is not chosen]
        new = self.new_axes(1, MOST_ELEMENTS / volume(box))
        table = self.input(self.some(box, 0.3) + new, "i64")
        self.limits[table.name] = chosen.size
        box += new
        steps = self.pick(0, 0, 7)  # the last is deeper than an analysis looks
        place = ", ".join(f"%k{steps}" if a is chosen else f"%i{box.index(a)}" for a in x.axes)
        body = [f"%i{i} = linalg.index {i} : index" for i in range(len(box))]
        body += ["%k0 = arith.index_cast %a0 : i64 to index", "%three = arith.constant 3 : index"]
        body += [f"%size = arith.constant {chosen.size} : index"]
        for i in range(steps):
            body += [f"%m{i} = arith.muli %k{i}, %three : index"]
            body += [f"%k{i + 1} = arith.remui %m{i}, %size : index"]
        body += [f"%new = tensor.extract {x.name}[{place}] : {x.type}"]
        return self.kernel(box, [table], self.filled(self.some(box, 1), 0.0), body)

    def chain(self):
        tensors = [self.input(self.some(self.new_axes(self.pick(1, 2, 3, 3, 4), 40_000), 1))]
        steps = [self.product] * 3 + [self.map] * 2
        steps += [self.meeting, self.window, self.reduction, self.gather]
        for _ in range(self.pick(1, 2, 3, 4)):
            if 0 < len(tensors[-1].axes) < 6:
                tensors.append(self.pick(*steps)(tensors[-1], tensors))
        self.results += [*self.some(tensors[1:-1], 0.3), tensors[-1]]

    def text(self):
        arguments = ", ".join(f"{tensor.name}: {tensor.type}" for tensor in self.inputs)
        types = ", ".join(tensor.type for tensor in self.results)
        end = f"  return {', '.join(tensor.name for tensor in self.results)} : {types}\n}}\n"
        return "\n".join([f"func.func @main({arguments}) -> ({types}) {{", *self.lines, end])

    def save(self, folder, name, tensor, sizes):
        shape = [sizes.get(axis, axis.size) for axis in tensor.axes]
        numbers = np.random.default_rng(self.random.getrandbits(32))
        if tensor.element == "i64":
            data = numbers.integers(self.limits[tensor.name], size=shape)
        else:
            data = numbers.integers(-8, 9, size=shape) / 8
        dtype = {"i64": np.int64, "f32": np.float32, "f64": np.float64}[tensor.element]
        np.save(folder / f"{name}.npy", np.asarray(data, dtype))
        return f"{name}.npy"


def results(folder, library, name, *options):
    cotan(folder, "run", library, "--output", name, *options)
    return {path.name: np.load(path) for path in (folder / name).glob("*.npy")}


def compare(folder, arguments):
    wanted = results(folder, "plain", "wanted", *arguments)
    one = results(folder, "tuned", "one", "--threads", "1", *arguments)
    three = results(folder, "tuned", "three", "--threads", "3", *arguments)
    assert wanted.keys() == one.keys() and wanted
    for name, array in wanted.items():
        assert one[name].shape == array.shape, f"{name} has another shape"
        error = np.abs(one[name] - array).max(initial=0) / np.abs(array).max(initial=1)
        assert error < (1e-4 if array.dtype == np.float32 else 1e-11), f"{name} is off by {error}"
        assert one[name].tobytes() == three[name].tobytes(), f"{name} depends on the threads"


def check(folder, p, options):
    folder.mkdir(parents=True)
    (folder / "m.mlir").write_text(p.text())
    closed = [t for t in p.inputs if not any(axis.is_open for axis in t.axes)]
    weights = p.some([tensor for tensor in closed if tensor != p.inputs[0]], 0.4)
    given = [tensor for tensor in p.inputs if tensor not in weights]
    trained = p.some([t.name[1:] for t in given if t.element != "i64"], p.pick(0, 0.6, 1))
    shared = ["m.mlir", "--wrapper-opt", "O0", *(["--grad", ",".join(trained)] if trained else [])]
    for tensor in weights:
        shared += ["--weight", f"{tensor.name[1:]}={p.save(folder, tensor.name[1:], tensor, {})}"]
    cotan(folder, "build", *shared, "-o", "plain", "--debug")
    cotan(folder, "build", *shared, "-o", "tuned", *options)
    open_axes = [axis for axis in p.sources if axis.is_open]
    for share in (0, 0.3, 0.5) if open_axes else (0,):
        sizes = {axis: p.pick(0, 1, 1, axis.size // 2) for axis in p.some(open_axes, share)}
        arguments = []
        for tensor in given:
            arguments += ["--input", p.save(folder, tensor.name[1:], tensor, sizes)]
        for i, tensor in enumerate(p.results if trained else []):
            arguments += ["--seed", p.save(folder, f"seed{i}", tensor, sizes)]
        compare(folder, arguments)


def main():
    folder, first, count, *options = sys.argv[1:]
    failures = 0
    for seed in range(int(first), int(first) + int(count)):
        try:
            check(Path(folder) / str(seed), Program(seed), options)
        except AssertionError as failure:
            print(f"seed {seed}: {failure}", flush=True)
            failures += 1
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
