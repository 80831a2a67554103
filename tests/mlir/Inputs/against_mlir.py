"""Checks each public function of a file against MLIR's own lowering and runner.

Arguments are made up from a number x, and results and memrefs are summed with weights, so that each
function is one of x. Its value must be MLIR's, and both derivatives must be MLIR's central
difference. The same holds after mlir-opt has printed the file in generic form, and after the
passes of each `// ALSO:` line. Where MLIR cannot lower @f, @f.reference stands in for it.
"""

import itertools
import math
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

import ways

POINT, STEP = 0.3, 1e-6
DYNAMIC_SIZE = 5
FUNCTION = re.compile(r"^func\.func @([\w.]+)\((.*?)\)\s*(?:->(.*?))?\s*\{\n.*?^\}\n", re.S | re.M)
TYPE = re.compile(r"(tensor|memref)<((?:[\d?]+x)*)(\w+)>|\b(index|[fi]\d+)\b")


class Harness:
    """The lines of one function of %x."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.names = (f"%v{i}" for i in itertools.count())

    def op(self, text: str) -> str:
        name = next(self.names)
        self.lines.append(f"{name} = {text}")
        return name

    def index(self, number: int | str) -> str:
        return self.op(f"arith.constant {number} : index")

    def wave(self, indices: list[str], phase: float) -> str:
        angle = self.op(f"arith.constant {phase:.3f} : f64")
        for axis, index in enumerate(indices):
            whole = self.op(f"arith.index_cast {index} : index to i64")
            real = self.op(f"arith.sitofp {whole} : i64 to f64")
            pace = self.op(f"arith.constant {math.sqrt(axis + 2.9):.4f} : f64")
            angle = self.op(
                f"arith.addf {angle}, {self.op(f'arith.mulf {real}, {pace} : f64')} : f64"
            )
        return self.op(f"math.sin {angle} : f64")

    def element(self, scalar: str, indices: list[str], phase: float) -> str:
        base = self.wave(indices, phase)
        if scalar == "f64":
            slope = self.wave(indices[::-1], 2 * phase + 1)
            return self.op(f"arith.addf {base}, {self.op(f'arith.mulf {slope}, %x : f64')} : f64")
        if scalar == "f32":
            return self.op(f"arith.truncf {base} : f64 to f32")
        large = self.op(f"arith.mulf {base}, {self.op('arith.constant 100.0 : f64')} : f64")
        whole = self.op(f"arith.fptosi {large} : f64 to i64")
        return whole if scalar == "i64" else self.op(f"arith.trunci {whole} : i64 to {scalar}")

    def open_loops(self, sizes: list[str], total: str = "") -> tuple[list[str], str, list[str]]:
        zero, one, indices, results = self.index(0), self.index(1), [], []
        for size in sizes:
            indices.append(next(self.names))
            loop = f"scf.for {indices[-1]} = {zero} to {size} step {one}"
            if total:
                inner = next(self.names)
                results.append(self.op(f"{loop} iter_args({inner} = {total}) -> f64 {{"))
                total = inner
            else:
                self.lines.append(loop + " {")
        return indices, total, results

    def argument(self, match: re.Match[str], phase: float) -> str:
        kind, shape, scalar = match[1], match[2], match[3] or match[4]
        if not kind:
            return self.index(2) if scalar == "index" else self.element(scalar, [], phase)
        dims, buffer = shape.split("x")[:-1], f"memref<{shape}{scalar}>"
        sizes = [self.index(DYNAMIC_SIZE if dim == "?" else dim) for dim in dims]
        dynamic = [size for size, dim in zip(sizes, dims, strict=True) if dim == "?"]
        memory = self.op(f"memref.alloc({', '.join(dynamic)}) : {buffer}")
        indices, _, _ = self.open_loops(sizes)
        value = self.element(scalar, indices, phase)
        self.lines.append(f"memref.store {value}, {memory}[{', '.join(indices)}] : {buffer}")
        self.lines += ["}"] * len(sizes)
        if kind == "memref":
            return memory
        return self.op(f"bufferization.to_tensor {memory} restrict : {buffer} to {match[0]}")

    def add(self, total: str, value: str, match: re.Match[str], phase: float) -> str:
        kind, scalar = match[1], match[3] or match[4]
        axes = range(match[2].count("x") if kind else 0)
        sizes = [self.op(f"{kind}.dim {value}, {self.index(i)} : {match[0]}") for i in axes]
        indices, total, results = self.open_loops(sizes, total)
        if kind:
            read = "memref.load" if kind == "memref" else "tensor.extract"
            value = self.op(f"{read} {value}[{', '.join(indices)}] : {match[0]}")
        if scalar == "index":
            value, scalar = self.op(f"arith.index_cast {value} : index to i64"), "i64"
        if scalar != "f64":
            cast = "extf" if scalar == "f32" else "sitofp"
            value = self.op(f"arith.{cast} {value} : {scalar} to f64")
        term = self.op(f"arith.mulf {value}, {self.wave(indices, phase)} : f64")
        total = self.op(f"arith.addf {total}, {term} : f64")
        for result in reversed(results):
            self.lines.append(f"scf.yield {total} : f64\n}}")
            total = result
        return total


def summed(name: str, callee: str, function: re.Match[str]) -> str:
    harness = Harness()
    params, results = list(TYPE.finditer(function[2])), list(TYPE.finditer(function[3] or ""))
    args = [harness.argument(match, i + 0.5) for i, match in enumerate(params)]
    outputs = [(f"%r#{i}", match) for i, match in enumerate(results)]
    types = [", ".join(match[0] for match in matches) for matches in (params, results)]
    call = f"func.call @{callee}({', '.join(args)}) : ({types[0]}) -> ({types[1]})"
    harness.lines.append(f"%r:{len(results)} = {call}" if results else call)
    outputs += [pair for pair in zip(args, params, strict=True) if pair[1][1] == "memref"]
    total = harness.op("arith.constant 0.0 : f64")
    for i, (value, match) in enumerate(outputs):
        total = harness.add(total, value, match, i + 0.7)
    body = "\n".join(harness.lines)
    return f"func.func @{name}.sum(%x: f64) -> f64 {{\n{body}\nreturn {total} : f64\n}}\n"


def main_of(ops: list[str]) -> str:
    constants = {"x": POINT, "above": POINT + STEP, "below": POINT - STEP, "one": 1.0}
    lines = [f"%{name} = arith.constant {value!r} : f64" for name, value in constants.items()]
    lines += [f"%{i} = {op}" for i, op in enumerate(ops)]
    values, types = ", ".join(f"%{i}" for i in range(len(ops))), ", ".join(["f64"] * len(ops))
    return "\n".join(
        [f"func.func @main() -> ({types}) {{", *lines, f"return {values} : {types}\n}}\n"]
    )


def request(op: str, name: str, argument: str, result: str) -> str:
    activities = [f"[#enzyme<activity enzyme_{word}>]" for word in (argument, result)]
    attributes = f"activity = {activities[0]}, ret_activity = {activities[1]}"
    return f"enzyme.{op} @{name}.sum(%x, %one) {{{attributes}}} : (f64, f64) -> f64"


def call(name: str, point: str) -> str:
    return f"call @{name}.sum(%{point}) : (f64) -> f64"


def expectations(text: str, functions: dict[str, re.Match[str]]) -> Iterator[tuple[float, float]]:
    sums = ""
    for name, match in functions.items():
        has_reference = f"@{name}.reference(" in text
        text = text.replace(match[0], "") if has_reference else text
        sums += summed(name, name + ".reference" * has_reference, match)
    calls = [call(name, point) for name in functions for point in ("x", "above", "below")]
    found = iter(ways.by_runner(text + sums + main_of(calls), len(calls), ways.LOWER_ALL))
    for value, above, below in zip(found, found, found, strict=True):
        yield from [(value, 1e-12), *[((above - below) / (2 * STEP), 1e-7)] * 2]


def without_module(text: str) -> str:
    """The ops of the module that mlir-opt has printed, so that more can follow."""
    lines = text.rstrip().splitlines()
    start = next(i for i, line in enumerate(lines) if re.match(r'module|"builtin.module"', line))
    return "\n".join([*lines[:start], *lines[start + 1 : -1], ""])


def main(path: str) -> None:
    text = Path(path).read_text()
    functions = {m[1]: m for m in FUNCTION.finditer(text) if not m[1].endswith(".reference")}
    wanted = list(expectations(text, functions))
    ops = []
    for name in functions:
        ops += [call(name, "x"), request("autodiff", name, "active", "activenoneed")]
        ops += [request("fwddiff", name, "dup", "dupnoneed")]
    whole = text + "".join(summed(name, name, m) for name, m in functions.items())
    outcomes = list(ways.every_way(whole + main_of(ops), len(ops)))
    for options in ["", "--mlir-print-op-generic", *re.findall(r"// ALSO: (.*)", text)]:
        printed = without_module(ways.run(whole, "mlir-opt", *shlex.split(options)))
        outcomes += [
            (f"mlir-opt {options}", ways.interpreted(printed + main_of(ops), "--passes=default"))
        ]
    labels = list(itertools.product(functions, ("value", "reverse", "forward")))
    faults = [
        f"{way}: {label}: expected {number}, found {value}"
        for way, found in outcomes
        for label, value, (number, slack) in zip(labels, found, wanted, strict=True)
        if not abs(value - number) <= slack * max(10, abs(number))
    ]
    sys.exit("\n".join(faults) if faults or not labels else 0)


if __name__ == "__main__":
    main(sys.argv[1])
