"""Writes a Python formula as MLIR, and a kernel for its gradient at many points."""

from collections.abc import Callable
from dataclasses import dataclass

TILE = 32


@dataclass(eq=False)
class Value:
    lines: list[str]
    type: str
    name: str

    def define(self, text: str) -> "Value":
        self.lines.append(f"  %v{len(self.lines)} = {text} : {self.type}")
        return Value(self.lines, self.type, f"%v{len(self.lines) - 1}")

    def combine(self, op: str, *operands: "Value | float") -> "Value":
        values = [
            v if isinstance(v, Value) else self.define(f"arith.constant {v:.17e}") for v in operands
        ]
        return self.define(f"{op} {', '.join(v.name for v in values)} fastmath<contract>")


for method, op in {"add": "addf", "sub": "subf", "mul": "mulf", "truediv": "divf"}.items():
    setattr(Value, f"__{method}__", lambda a, b, op=op: a.combine(f"arith.{op}", a, b))
    setattr(Value, f"__r{method}__", lambda a, b, op=op: a.combine(f"arith.{op}", b, a))
for method in ("exp", "log", "sqrt", "tanh"):
    setattr(Value, method, lambda x, op=method: x.combine(f"math.{op}", x))


@dataclass
class Kernel:
    """At each point, the gradient of a formula by its inputs, summed over sets of constants."""

    name: str
    type: str
    formula: Callable[[list[Value], list[Value]], Value]
    inputs: int
    constants: int
    sets: int = 1
    in_planes: bool = False  # each input is an array of its own; if not, they meet in tiles

    def function(self) -> str:
        lines: list[str] = []
        x = [Value(lines, self.type, f"%x{i}") for i in range(self.inputs + self.constants)]
        result = self.formula(x[: self.inputs], x[self.inputs :])
        parameters = ", ".join(f"{v.name}: {self.type}" for v in x)
        head = f"func.func private @{self.name}_formula({parameters}) -> {self.type} {{"
        return "\n".join([head, *lines, f"  return {result.name} : {self.type}\n}}\n"])

    def array(self, count: int, ahead: str = "") -> str:
        return f"memref<{ahead}?x{count}x{'?' if self.in_planes else TILE}x{self.type}>"

    def shape(self, count: int, points: int) -> tuple[int, int, int]:
        """Of so many numbers at each point, of which there are a multiple of TILE."""
        return (1, count, points) if self.in_planes else (points // TILE, count, TILE)

    def gradient(self) -> str:
        t, n, sets = self.type, self.inputs, self.array(self.constants, "?x")
        kinds = ["active"] * n + ["const"] * self.constants
        names = [f"%x{i}" for i in range(n)] + [f"%k{i}" for i in range(self.constants)]
        lines = [
            f"%k{i} = memref.load %k[%set, %tile, %c{i}, %lane] : {sets}"
            for i in range(self.constants)
        ]
        lines.append(
            f"%g:{n} = enzyme.autodiff @{self.name}_formula({', '.join(names)}, %one) "
            + "{activity = ["
            + ", ".join(f"#enzyme<activity enzyme_{kind}>" for kind in kinds)
            + "], ret_activity = [#enzyme<activity enzyme_activenoneed>]} : "
            + f"({', '.join([t] * (len(kinds) + 1))}) -> ({', '.join([t] * n)})"
        )
        return "\n".join(lines)

    def summed_gradient(self) -> str:
        t, each = self.type, range(self.inputs)
        if self.sets == 1:
            return self.gradient().replace("%set", "%c0").replace("%g:", "%sum:")
        types = ", ".join(t for _ in each)
        return "\n".join(
            [
                f"%sum:{self.inputs} = scf.for %set = %c0 to %sets step %c1 iter_args(",
                ", ".join(f"%s{i} = %zero" for i in each) + f") -> ({types}) {{",
                self.gradient(),
                *(f"%t{i} = arith.addf %s{i}, %g#{i} fastmath<contract> : {t}" for i in each),
                f"scf.yield {', '.join(f'%t{i}' for i in each)} : {types}\n}}",
            ]
        )

    def module(self) -> str:
        """Its entry takes x and the sets of constants, and writes dx."""
        t, each = self.type, range(self.inputs)
        x, k = self.array(self.inputs), self.array(self.constants, "?x")
        place = ["%tile = arith.divui %p, %lanes : index", "%lane = arith.remui %p, %lanes : index"]
        if self.in_planes:
            place = ["%tile = arith.constant 0 : index", "%lane = arith.addi %p, %c0 : index"]
        return self.function() + "\n".join(
            [
                f"func.func @{self.name}(%x: {x}, %k: {k}, %dx: {x}) {{",
                *(
                    f"%c{i} = arith.constant {i} : index"
                    for i in range(self.inputs + self.constants)
                ),
                f"%zero = arith.constant 0.0 : {t}\n%one = arith.constant 1.0 : {t}",
                f"%tiles = memref.dim %x, %c0 : {x}\n%lanes = memref.dim %x, %c2 : {x}",
                f"%points = arith.muli %tiles, %lanes : index\n%sets = memref.dim %k, %c0 : {k}",
                "scf.parallel (%p) = (%c0) to (%points) step (%c1) {",
                *place,
                *(f"%x{i} = memref.load %x[%tile, %c{i}, %lane] : {x}" for i in each),
                self.summed_gradient(),
                *(f"memref.store %sum#{i}, %dx[%tile, %c{i}, %lane] : {x}" for i in each),
                "}\nreturn\n}\n",
            ]
        )
