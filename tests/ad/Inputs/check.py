"""Checks the derivatives of each public function of an IR file, in the interpreter.

A function takes f64, i64 and pointer arguments, and gives one f64. An i64 is 3. A pointer leads to
LENGTH doubles, which are inputs and outputs, or constants if its name starts with `const`.
Forward mode must match finite differences, and reverse mode must be its transpose. That goes for
each width, for split mode, and for the planner and its oracle. Every mode must leave the function's
own results. With `--nested`, the same is asked of functions that take a derivative themselves.
"""

import argparse
import math
import random
import re
import subprocess
import sys
from dataclasses import dataclass

LENGTH = 6
STEP = 1e-6
PTR = "!llvm.ptr"
TYPES = {"scalar": "f64", "count": "i64", "array": PTR, "constant": PTR}


class MismatchError(Exception):
    pass


@dataclass
class Function:
    name: str
    kinds: list[str]

    def inputs(self) -> int:
        return self.kinds.count("scalar") + LENGTH * self.kinds.count("array")

    def outputs(self) -> int:
        return 1 + LENGTH * self.kinds.count("array")


def public_functions(text: str) -> list[Function]:
    def kind(name: str, spelling: str) -> str:
        if spelling == PTR:
            return "constant" if name.startswith("const") else "array"
        return "scalar" if spelling == "f64" else "count"

    return [
        Function(name, [kind(*pair) for pair in re.findall(r"%(\w+): ([\w!.]+)", params)])
        for name, params in re.findall(r"^func\.func @(\w+)\((.*?)\) -> f64", text, re.MULTILINE)
    ]


class Writer:
    """The body of a function. Vectors of values list scalars and arrays in argument order."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def emit(self, op: str, count: int = 1) -> list[str]:
        names = [f"%v{len(self.lines)}_{i}" for i in range(count)]
        self.lines.append(f"{', '.join(names)} = {op}" if names else op)
        return names

    def value(self, op: str) -> str:
        return self.emit(op)[0]

    def numbers(self, values: list[float]) -> list[str]:
        return [self.value(f"arith.constant {x:.17e} : f64") for x in values]

    def elements(self, pointer: str) -> list[str]:
        offset = f"llvm.getelementptr {pointer}[{{}}] : ({PTR}) -> {PTR}, f64"
        return [self.value(offset.format(i)) for i in range(LENGTH)]

    def array(self, values: list[str]) -> str:
        count = self.value(f"arith.constant {LENGTH} : i64")
        pointer = self.value(f"llvm.alloca {count} x f64 : (i64) -> {PTR}")
        for value, element in zip(values, self.elements(pointer), strict=True):
            self.emit(f"llvm.store {value}, {element} : f64, {PTR}", 0)
        return pointer

    def read(self, pointer: str) -> list[str]:
        return [self.value(f"llvm.load {p} : {PTR} -> f64") for p in self.elements(pointer)]

    def arguments(self, f: Function, vector: list[float]) -> list[str]:
        values = iter(self.numbers(vector))
        makers = {
            "scalar": lambda: next(values),
            "count": lambda: self.value("arith.constant 3 : i64"),
            "array": lambda: self.array([next(values) for _ in range(LENGTH)]),
            "constant": lambda: self.array(self.numbers([0.3 + 0.11 * i for i in range(LENGTH)])),
        }
        return [makers[kind]() for kind in f.kinds]

    def memory(self, f: Function, args: list[str], wanted: str = "array") -> list[str]:
        pointers = [arg for arg, kind in zip(args, f.kinds, strict=True) if kind == wanted]
        return [value for pointer in pointers for value in self.read(pointer)]

    def call(self, f: Function, args: list[str]) -> str:
        types = ", ".join(TYPES[kind] for kind in f.kinds)
        return self.value(f"func.call @{f.name}({', '.join(args)}) : ({types}) -> f64")

    def request(
        self,
        f: Function,
        mode: str,
        args: list[str],
        shadows: list[list[str]],
        extra: list[tuple[str, str]],
        results: list[str],
    ) -> list[str]:
        by_value = "d" if mode == "forward" else "a"
        letters = [{"scalar": by_value, "array": "d"}.get(kind, "c") for kind in f.kinds]
        operands = [
            (lane[i], TYPES[kind])
            for i, kind in enumerate(f.kinds)
            for lane in ([args, *shadows] if letters[i] == "d" else [args])
        ] + extra
        return self.emit(
            f'"cotan.derivative"({", ".join(name for name, _ in operands)}) '
            f'{{symbol = @{f.name}, mode = "{mode}", width = {len(shadows)}, '
            f'arguments = "{"".join(letters)}", results = "{by_value}"}} '
            f": ({', '.join(spelling for _, spelling in operands)}) -> ({', '.join(results)})",
            len(results),
        )

    def forward(self, f: Function, args: list[str], directions: list[list[float]]) -> list[str]:
        """The value, and then the tangents of the outputs for each direction."""
        shadows = [self.arguments(f, direction) for direction in directions]
        y, *tangents = self.request(f, "forward", args, shadows, [], ["f64"] * (1 + len(shadows)))
        lanes = zip(tangents, shadows, strict=True)
        return [y, *(v for tangent, lane in lanes for v in [tangent, *self.memory(f, lane)])]

    def reverse(
        self, f: Function, args: list[str], seeds: list[list[float]], is_split: bool = False
    ) -> list[str]:
        """The value, and then the adjoints of the inputs for each seed."""
        shadows = [self.seeded(f, seed[1:]) for seed in seeds]
        extra = [(v, "f64") for v in self.numbers([seed[0] for seed in seeds])]
        types = ["f64"] * (len(seeds) * f.kinds.count("scalar"))
        if is_split:
            y, tape = self.request(f, "reverse_begin", args, shadows, [], ["f64", PTR])
            adjoints = self.request(f, "reverse_end", args, shadows, [*extra, (tape, PTR)], types)
        else:
            y, *adjoints = self.request(f, "reverse", args, shadows, extra, ["f64", *types])
        found = [y]
        for number, lane in enumerate(shadows):
            scalars = iter(adjoints[number :: len(seeds)])
            for kind, shadow in zip(f.kinds, lane, strict=True):
                found += [next(scalars)] if kind == "scalar" else []
                found += self.read(shadow) if kind == "array" else []
        return found

    def seeded(self, f: Function, seed: list[float]) -> list[str]:
        values = iter(self.numbers(seed))
        return [
            self.array([next(values) for _ in range(LENGTH)]) if kind == "array" else ""
            for kind in f.kinds
        ]

    def function(self, head: str, results: list[str]) -> str:
        types = ", ".join(["f64"] * len(results))
        body = "\n  ".join([*self.lines, f"return {', '.join(results)} : {types}"])
        return f"func.func {head} -> ({types}) {{\n  {body}\n}}\n"


def vectors(count: int, length: int, seed: int) -> list[list[float]]:
    generator = random.Random(seed)
    return [[generator.uniform(0.2, 0.9) for _ in range(length)] for _ in range(count)]


def dot(xs: list[float], ys: list[float]) -> float:
    return math.fsum(x * y for x, y in zip(xs, ys, strict=True))


def nest(f: Function, mode: str) -> tuple[Function, str]:
    """A function of the same arguments that sums up a derivative of `f`."""
    w, args = Writer(), [f"%a{i}" for i in range(len(f.kinds))]
    if mode == "forward":
        total, *terms = w.forward(f, args, vectors(1, f.inputs(), 4))
    else:
        total, *terms = w.reverse(f, args, vectors(1, f.outputs(), 5))
    for term in terms:
        total = w.value(f"arith.addf {total}, {term} : f64")
    outer = Function(f"{f.name}_{mode}", f.kinds)
    params = ", ".join(f"{a}: {TYPES[kind]}" for a, kind in zip(args, f.kinds, strict=True))
    return outer, w.function(f"@{outer.name}({params})", [total])


def interpret(text: str, w: Writer, runs: dict[str, list[str]], options: str) -> dict:
    main = w.function("@main()", [value for values in runs.values() for value in values])
    command = ["cotan", "opt", "-", "--passes=default", "--interpret"]
    module = f"module attributes {{{options}}} {{ {text}\n{main}}}\n"
    done = subprocess.run(command, input=module, text=True, capture_output=True, check=False)
    if done.returncode or "poison" in done.stdout:
        raise MismatchError(done.stderr or f"poison, or status {done.returncode}")
    numbers = map(float, done.stdout.split())
    return {name: [next(numbers) for _ in values] for name, values in runs.items()}


def expect(what: str, found: list[float], wanted: list[float], tolerance: float) -> None:
    for i, (x, y) in enumerate(zip(found, wanted, strict=True)):
        if not abs(x - y) <= tolerance * (1 + abs(y)):
            raise MismatchError(f"{what}: number {i} is {x}, not {y}")


def check_width(text: str, f: Function, width: int, options: str) -> None:
    point, *directions = vectors(1 + width, f.inputs(), 1)
    seeds = vectors(width, f.outputs(), 2)
    w, runs = Writer(), {}
    modes = {
        "value": lambda args: [w.call(f, args)],
        "forward": lambda args: w.forward(f, args, directions),
        "reverse": lambda args: w.reverse(f, args, seeds),
        "split": lambda args: w.reverse(f, args, seeds, True),
    }
    for mode, write in modes.items():
        args = w.arguments(f, point)
        y, *runs[mode] = write(args)
        runs[f"{mode} leaves"] = [y, *w.memory(f, args), *w.memory(f, args, "constant")]
    for lane, direction in enumerate(directions):
        for sign in (1, -1):
            args = w.arguments(
                f, [x + sign * STEP * d for x, d in zip(point, direction, strict=True)]
            )
            runs[f"{lane} {sign}"] = [w.call(f, args), *w.memory(f, args)]
    found = interpret(text, w, runs, options)

    for mode in modes:
        expect(f"what {mode} mode leaves", found[f"{mode} leaves"], found["value leaves"], 0)
    for lane, direction in enumerate(directions):
        tangents = found["forward"][lane * f.outputs() :][: f.outputs()]
        pairs = zip(found[f"{lane} 1"], found[f"{lane} -1"], strict=True)
        expect("tangents", tangents, [(above - below) / (2 * STEP) for above, below in pairs], 1e-6)
        for mode in ("reverse", "split"):
            adjoints = [found[mode][i * f.inputs() :][: f.inputs()] for i in range(width)]
            products = [dot(adjoint, direction) for adjoint in adjoints]
            expect(f"{mode} mode", products, [dot(seed, tangents) for seed in seeds], 1e-11)


def faults(text: str, is_nested: bool) -> list[str]:
    found = []
    for f in public_functions(text):
        cases = [(f, "", 1, ""), (f, "", 2, ""), (f, "", 1, "cotan.save_everything, cotan.strict")]
        cases += [(*nest(f, mode), 1, "") for mode in ("forward", "reverse") if is_nested]
        for function, more, width, options in cases:
            try:
                check_width(text + more, function, width, options)
            except MismatchError as fault:
                found.append(f"@{function.name}, width {width} {options}: {fault}".strip())
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=argparse.FileType())
    parser.add_argument("--nested", action="store_true")
    args = parser.parse_args()
    text = args.file.read()
    found = faults(text, args.nested) if public_functions(text) else ["there is nothing to check"]
    print("\n".join(found))
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
