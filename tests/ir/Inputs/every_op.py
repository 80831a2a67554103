"""Prints an MLIR program that applies every arithmetic op of the op table to sample inputs.

`cotan` as the first argument gives a function that returns all results, `runner` one that prints
them, and `compare` checks that two such outputs agree. Integers come out as f64 in two halves.
"""

import itertools
import math
import re
import sys
from pathlib import Path

INTS = {"i8": [-128, -7, 0, 3, 127], "i64": [-(2**63), -7, 0, 3, 2**40 + 1]}
REALS = ["-2.5", "0.3", "1.5", "3.0"]
NANS = {"f32": "0x7FC00000", "f64": "0x7FF8000000000000"}
PREDICATES = {
    "arith.cmpi": "eq ne slt sle sgt sge ult ule ugt uge",
    "arith.cmpf": "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true",
}
CASTS = [
    ("arith.extsi", "i8", "i64"),
    ("arith.extui", "i8", "i64"),
    ("arith.trunci", "i64", "i8"),
    ("arith.sitofp", "i64", "f32"),
    ("arith.uitofp", "i64", "f64"),
    ("arith.fptosi", "f64", "i8"),
    ("arith.bitcast", "f64", "i64"),
    ("arith.extf", "f32", "f64"),
    ("arith.truncf", "f64", "f32"),
]
LAYOUT = "!llvm.struct<(i8, array<3 x struct<(f64, i16)>>, struct<packed (i8, i32)>)>"


class Program:
    def __init__(self):
        self.lines, self.results = [], []

    def emit(self, text):
        self.lines.append(f"  %{len(self.lines)} = {text}")
        return f"%{len(self.lines) - 1}"

    def keep(self, value, kind):
        if kind == "i64":
            shift = self.emit("arith.constant 32 : i64")
            for half in (value, self.emit(f"arith.shrui {value}, {shift} : i64")):
                self.keep(self.emit(f"arith.trunci {half} : i64 to i32"), "i32")
        elif kind == "f64":
            self.results.append(value)
        else:
            cast = "arith.extf" if kind == "f32" else "arith.uitofp"
            self.keep(self.emit(f"{cast} {value} : {kind} to f64"), "f64")

    def apply(self, op, inputs, kind, suffix="", result=None):
        operands = ", ".join(self.emit(f"arith.constant {x} : {kind}") for x in inputs)
        self.keep(self.emit(f"{op} {operands} : {kind}{suffix}"), result or kind)


def is_defined(op, x, y):
    if "sh" in op:
        return 0 <= y < 8
    return y != 0 or not re.search("div|rem", op)


def add_row(program, op, form):
    if form == "INT_BINARY":
        for kind, samples in INTS.items():
            for pair in itertools.product(samples, repeat=2):
                if is_defined(op, *pair):
                    program.apply(op, pair, kind)
    elif form == "COMPARE":
        kind, samples = (
            ("i8", [-7, 3]) if op == "arith.cmpi" else ("f64", [*REALS[:2], NANS["f64"]])
        )
        for predicate in PREDICATES[op].split():
            for pair in itertools.product(samples, repeat=2):
                program.apply(f"{op} {predicate},", pair, kind, result="i1")
    elif form in ("UNARY", "BINARY", "TERNARY") and op.startswith(("arith.", "math.")):
        count = ("UNARY", "BINARY", "TERNARY").index(form) + 1
        for kind, nan in NANS.items():
            for inputs in itertools.permutations([*REALS[: 5 - count], nan], count):
                program.apply(op, inputs, kind)


def add_offsets(program):
    null, two = program.emit("llvm.mlir.zero : !llvm.ptr"), program.emit("arith.constant 2 : i32")
    for indices in (f"{two}", f"-1, 1, {two}, 1", f"{two}, 2, 1"):
        signature = f"(!llvm.ptr, i32) -> !llvm.ptr, {LAYOUT}"
        place = program.emit(f"llvm.getelementptr {null}[{indices}] : {signature}")
        program.keep(program.emit(f"llvm.ptrtoint {place} : !llvm.ptr to i64"), "i64")


def write(flavour, table):
    program = Program()
    for op, form in re.findall(r'X\(\w+,\s+"([\w.]+)",\s+(\w+)', Path(table).read_text()):
        add_row(program, op, form)
    for op, source, target in CASTS:
        for x in INTS.get(source, REALS):
            program.apply(op, [x], source, f" to {target}", target)
    add_offsets(program)
    body, results = "\n".join(program.lines), program.results
    if flavour == "cotan":
        types = ", ".join(["f64"] * len(results))
        print(f"func.func @main() -> ({types}) {{\n{body}")
        print(f"  return {', '.join(results)} : {types}\n}}")
        return
    print('llvm.mlir.global constant @format("%.17g\\0A\\00")')
    print(f"llvm.func @printf(!llvm.ptr, ...) -> i32\nfunc.func @main() {{\n{body}")
    print("  %format = llvm.mlir.addressof @format : !llvm.ptr")
    for value in results:
        variadic = "vararg(!llvm.func<i32 (ptr, ...)>)"
        print(f"  llvm.call @printf(%format, {value}) {variadic} : (!llvm.ptr, f64) -> i32")
    print("  return\n}")


def compare(*paths):
    ours, theirs = ([float(line) for line in Path(path).read_text().split()] for path in paths)
    assert len(ours) == len(theirs) > 1000
    for i, (x, y) in enumerate(zip(ours, theirs, strict=True)):
        assert x == y or (math.isnan(x) and math.isnan(y)), f"result {i}: {x} and {y}"


if __name__ == "__main__":
    if sys.argv[1] == "compare":
        compare(*sys.argv[2:])
    else:
        write(*sys.argv[1:])
