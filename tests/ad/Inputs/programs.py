"""Checks the derivatives of random programs of floats, arrays, branches, loops and calls.

`programs.py FIRST COUNT` checks those seeds, and `programs.py SEED --print` shows one program.
"""

import argparse
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from check import LENGTH, PTR, Writer, faults

PARAMS = f"%x: f64, %y: f64, %p: {PTR}, %q: {PTR}, %const: {PTR}, %n: i64"
CALL = f"(f64, f64, {PTR}, {PTR}, {PTR}, i64) -> f64"
GLOBALS = ("doubles", "counts", "factors")
DECLARATIONS = (
    f"func.func private @malloc(i64) -> {PTR}\nfunc.func private @free({PTR})\n"
    + "".join(
        f"llvm.mlir.global external @{name}() : !llvm.array<{8 * LENGTH} x i8>\n"
        for name in GLOBALS
    )
)


class Program(Writer):
    """One function. It knows the values in scope, and writes only to `arrays`."""

    def __init__(self, generator: random.Random, callees: list[str]) -> None:
        super().__init__()
        self.random, self.callees = generator, callees
        self.floats, self.ints = ["%x", "%y"], ["%n"]
        self.arrays, self.sources = ["%p", "%q"], ["%const"]
        self.depth = 0
        self.shares_global = False

    @contextmanager
    def scope(self) -> Iterator[None]:
        saved = [list(pool) for pool in (self.floats, self.ints, self.arrays, self.sources)]
        self.depth += 1
        yield
        self.depth -= 1
        self.floats, self.ints, self.arrays, self.sources = saved

    def pick(self, pool: list[str]) -> str:
        return self.random.choice(pool[-3:] if self.random.random() < 0.6 else pool)

    def readable(self) -> str:
        return self.pick(self.sources if self.random.random() < 0.25 else self.arrays)

    def integer(self, value: int) -> str:
        return self.value(f"arith.constant {value} : i64")

    def below(self, limit: int) -> str:
        if self.random.random() < 0.3:
            return self.integer(self.random.randrange(limit))
        moved = self.value(f"arith.addi {self.pick(self.ints)}, {self.below(3)} : i64")
        return self.value(f"arith.remui {moved}, {self.integer(limit)} : i64")

    def element(self, array: str, index: str = "") -> str:
        index = index or self.below(LENGTH)
        return self.value(f"llvm.getelementptr {array}[{index}] : ({PTR}, i64) -> {PTR}, f64")

    def condition(self) -> str:
        if self.random.random() < 0.5:
            return self.value(f"arith.cmpi eq, {self.below(2)}, {self.integer(0)} : i64")
        limit = self.numbers([self.random.uniform(0.1, 0.8)])[0]
        return self.value(f"arith.cmpf olt, {self.pick(self.floats)}, {limit} : f64")

    def compute(self) -> None:
        op = self.random.choice(["mulf", "mulf", "addf", "subf"])
        value = self.value(f"arith.{op} {self.pick(self.floats)}, {self.pick(self.floats)} : f64")
        if op != "mulf" or self.random.random() < 0.4:
            value = self.value(f"math.{self.random.choice(['sin', 'cos', 'tanh'])} {value} : f64")
        self.floats.append(value)

    def load(self) -> None:
        self.floats.append(self.value(f"llvm.load {self.element(self.readable())} : {PTR} -> f64"))

    def store(self) -> None:
        place = self.element(self.pick(self.arrays))
        self.emit(f"llvm.store {self.pick(self.floats)}, {place} : f64, {PTR}", 0)

    def move_bits(self) -> None:
        bits = self.value(f"llvm.load {self.element(self.readable())} : {PTR} -> i64")
        self.emit(f"llvm.store {bits}, {self.element(self.pick(self.arrays))} : i64, {PTR}", 0)

    def address(self, name: str) -> str:
        return self.value(f"llvm.mlir.addressof @{name} : {PTR}")

    def set_globals(self) -> None:
        for name in GLOBALS:
            self.transfer(
                self.address(name),
                self.value("arith.constant 0 : i8"),
                self.integer(LENGTH),
                "memset",
            )

    def use_global(self) -> None:
        self.arrays.append(self.address("doubles"))

    def count(self) -> None:
        """Takes an index from memory that it overwrites."""
        place = self.element(self.address("counts"), self.below(2))
        self.ints.append(self.value(f"llvm.load {place} : {PTR} -> i64"))
        more = self.value(f"arith.addi {self.ints[-1]}, {self.integer(1)} : i64")
        self.emit(f"llvm.store {more}, {place} : i64, {PTR}", 0)

    def scale(self) -> None:
        """Takes a factor from inactive memory that it overwrites."""
        place = self.element(self.address("factors"), self.below(2))
        factor = self.value(f"llvm.load {place} : {PTR} -> f64")
        self.emit(f"llvm.store {self.value(f'math.cos {factor} : f64')}, {place} : f64, {PTR}", 0)
        self.floats.append(self.value(f"arith.mulf {self.pick(self.floats)}, {factor} : f64"))

    def transfer(self, to: str, source: str, length: str, op: str = "memmove") -> None:
        size = self.value(f"arith.muli {length}, {self.integer(8)} : i64")
        facts = "<{isVolatile = false}> {cotan.align = 8}"
        types = f"({PTR}, {'i8' if op == 'memset' else PTR}, i64) -> ()"
        self.emit(f'"llvm.intr.{op}"({to}, {source}, {size}) {facts} : {types}', 0)

    def copy(self) -> None:
        to = self.element(self.pick(self.arrays), self.below(3))
        self.transfer(to, self.element(self.readable(), self.below(3)), self.below(LENGTH - 1))

    def clear(self) -> None:
        to = self.element(self.pick(self.arrays), self.below(LENGTH - 1))
        self.transfer(to, self.value("arith.constant 0 : i8"), self.below(3), "memset")

    def allocate(self) -> None:
        size, on_heap = self.integer(8 * LENGTH), self.random.random() < 0.5
        heap = f'"cotan.allocate"({size}) {{symbol = @malloc, align = 16}}'
        array = self.value(f"{heap if on_heap else f'llvm.alloca {size} x i8'} : (i64) -> {PTR}")
        self.transfer(array, self.readable(), self.integer(LENGTH), "memcpy")
        with self.scope():
            self.arrays.append(array)
            self.statements()
            value = self.summary()
        self.floats.append(value)
        if on_heap:
            self.emit(f'"cotan.free"({array}) {{symbol = @free}} : ({PTR}) -> ()', 0)

    def select(self) -> None:
        pool, others, spelling = self.random.choice(
            [
                (self.floats, self.floats, "f64"),
                (self.arrays, self.arrays, PTR),
                (self.sources, self.arrays, PTR),
            ]
        )
        operands = f"{self.condition()}, {self.pick(pool)}, {self.pick(others)}"
        pool.append(self.value(f"arith.select {operands} : {spelling}"))

    def spill(self) -> None:
        cells = self.value(f"llvm.alloca {self.integer(16)} x i8 : (i64) -> {PTR}")
        for index in (self.integer(0), self.integer(1), self.below(2)):
            self.emit(
                f"llvm.store {self.pick(self.arrays)}, {self.element(cells, index)} : {PTR}, {PTR}",
                0,
            )
        self.arrays.append(
            self.value(f"llvm.load {self.element(cells, self.below(2))} : {PTR} -> {PTR}")
        )

    def handed_on(self) -> list[str]:
        return [self.summary(), self.pick(self.floats), self.pick(self.arrays)]

    def receive(self, values: list[str]) -> None:
        self.floats += values[:2]
        self.arrays.append(values[2])

    def branch(self) -> None:
        results = self.emit(f"scf.if {self.condition()} -> (f64, f64, {PTR}) {{", 3)
        for ending in ("} else {", "}"):
            with self.scope():
                self.statements()
                self.emit(
                    f"scf.yield {', '.join(self.handed_on())} : f64, f64, {PTR}\n  {ending}", 0
                )
        self.receive(results)

    def carry(self) -> tuple[str, list[str], str]:
        """A loop's counter, its other arguments, and the text that gives those their start."""
        starts = self.handed_on()
        counter, *args = (f"%c{len(self.lines)}_{i}" for i in range(4))
        return counter, args, ", ".join(f"{a} = {b}" for a, b in zip(args, starts, strict=True))

    def iteration(self, counter: str, args: list[str]) -> str:
        with self.scope():
            self.ints.append(counter)
            self.receive(args)
            self.statements()
            return ", ".join(self.handed_on())

    def counted_loop(self) -> None:
        bounds = (
            f"{self.below(2)} to {self.below(5)} step {self.integer(self.random.choice([1, 1, 2]))}"
        )
        counter, args, starts = self.carry()
        results = self.emit(
            f"scf.for {counter} = {bounds} iter_args({starts}) -> (f64, f64, {PTR}) : i64 {{", 3
        )
        self.emit(f"scf.yield {self.iteration(counter, args)} : f64, f64, {PTR}\n  }}", 0)
        self.receive(results)

    def while_loop(self) -> None:
        zero, types = self.integer(0), f"f64, f64, {PTR}, i64"
        counter, args, starts = self.carry()
        results = self.emit(
            f"scf.while ({starts}, {counter} = {zero}) : ({types}) -> ({types}) {{", 4
        )
        values = self.iteration(counter, args)
        count = self.value(f"arith.addi {counter}, {self.integer(1)} : i64")
        again = self.value(f"arith.cmpi slt, {count}, {self.integer(3)} : i64")
        if self.random.random() < 0.6:
            again = self.value(f"arith.andi {again}, {self.condition()} : i1")
        self.emit(f"scf.condition({again}) {values}, {count} : {types}\n  }} do {{", 0)
        self.emit(f"^next(%w0: f64, %w1: f64, %w2: {PTR}, %w3: i64):", 0)
        self.emit(f"scf.yield %w0, %w1, %w2, %w3 : {types}\n  }}", 0)
        self.receive(results)

    def sweep(self) -> None:
        to, source, factor = self.pick(self.arrays), self.readable(), self.pick(self.floats)
        bounds = f"{self.integer(0)} to {self.below(LENGTH)} step {self.integer(1)}"
        index = f"%i{len(self.lines)}"
        self.emit(f"scf.for {index} = {bounds} : i64 {{", 0)
        moved = self.value(f"arith.addi {index}, {self.integer(self.random.randrange(2))} : i64")
        reads, writes = self.random.sample([index, moved], 2)
        value = self.value(f"llvm.load {self.element(source, reads)} : {PTR} -> f64")
        value = self.value(f"arith.mulf {value}, {factor} : f64")
        self.emit(f"llvm.store {value}, {self.element(to, writes)} : f64, {PTR}\n  }}", 0)

    def invoke(self, callee: str, count: str) -> str:
        pools = (self.floats, self.floats, self.arrays, self.arrays)
        operands = ", ".join([*(self.pick(pool) for pool in pools), self.readable(), count])
        return self.value(f"func.call @{callee}({operands}) : {CALL}")

    def call_other(self) -> None:
        if self.callees:
            self.floats.append(self.invoke(self.pick(self.callees), self.below(3)))

    def recurse(self, name: str) -> None:
        more = self.value(f"arith.cmpi sgt, %n, {self.integer(0)} : i64")
        result = self.value(f"scf.if {more} -> (f64) {{")
        inner = self.invoke(name, self.value(f"arith.subi %n, {self.integer(1)} : i64"))
        self.emit(f"scf.yield {inner} : f64\n  }} else {{\n  scf.yield %x : f64\n  }}", 0)
        self.floats.append(result)

    def reveal_types(self) -> None:
        """Derivatives cannot be added in bytes that are only ever copied."""
        index = self.value(f"arith.remui %n, {self.integer(LENGTH)} : i64")
        for array in ("%p", "%q"):
            value = self.value(f"llvm.load {self.element(array, index)} : {PTR} -> f64")
            self.floats.append(self.value(f"arith.addf {self.floats[-1]}, {value} : f64"))

    def summary(self) -> str:
        total = self.value(f"arith.addf {self.floats[-1]}, {self.pick(self.floats)} : f64")
        return self.value(f"math.sin {total} : f64")

    def statements(self) -> None:
        kinds = [self.compute, self.load, self.store] * 4 + [self.copy, self.clear, self.move_bits]
        kinds += [self.select, self.spill, self.sweep, self.call_other]
        kinds += [self.count, self.scale, *([self.use_global] if self.shares_global else [])]
        if self.depth < 2:
            kinds += [self.branch, self.counted_loop, self.while_loop, self.allocate] * 2
        for _ in range(self.random.randint(1, 6)):
            self.random.choice(kinds)()


def program(seed: int, has_workspace: bool) -> str:
    """A workspace is constant memory that the program writes, and so tracked memory."""
    generator = random.Random(seed)
    names = [f"g{i}" for i in range(generator.randrange(3))]
    text = DECLARATIONS
    for i, name in enumerate([*names, "f"]):
        p = Program(generator, names[:i])
        p.shares_global = has_workspace
        if name == "f":
            p.set_globals()
            p.arrays += ["%const"] if has_workspace and seed % 8 == 7 else []
        p.depth = int(name != "f")
        p.statements()
        if generator.random() < (0.1 if name == "f" else 0.7):
            p.recurse(name)
        p.call_other()
        p.statements()
        if name == "f":
            p.reveal_types()
        head = f"{'' if name == 'f' else 'private '}@{name}({PARAMS})"
        text += p.function(head, [p.summary()]).replace("-> (f64) {", "-> f64 {", 1)
    return text


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int, nargs="?", default=1)
    parser.add_argument("--nested", action="store_true")
    parser.add_argument("--print", action="store_true")
    args = parser.parse_args()
    status = 0
    for seed in range(args.first, args.first + args.count):
        # Only a link has the table's own code, which a derivative of a derivative would need.
        text = program(seed, has_workspace=seed % 4 == 3 and not args.nested)
        if args.print:
            print(text)
        for fault in [] if args.print else faults(text, args.nested):
            print(f"seed {seed}: {fault}", flush=True)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
