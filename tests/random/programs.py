"""Whole random programs, and the requests that they make. A seed always gives the same program."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import arithmetic
import control  # noqa: F401 (it registers statements)
import nests
import storage  # noqa: F401
from expressions import Scope
from writer import CAPACITY, STATEMENTS, Node, Writer, confined

# The kinds of request that harness.h has a macro for, with their weights.
REQUESTS = {"ordinary": 78, "wide": 6, "split": 8, "over_forward": 4, "over_reverse": 4}
FEATURES = sorted({*STATEMENTS, *REQUESTS, "exit", "long", "overlap", "single"} - {"assign"})


@dataclass(frozen=True)
class Program:
    seed: int
    root: Node
    uses_single: bool
    omitted: frozenset[Node] = frozenset()

    def text(self) -> str:
        lines, depth = [], 0
        for line in filter(None, self.root.lines(self.omitted)):
            lines.append("  " * (depth - line.startswith("}")) + line)
            depth += line.count("{") - line.count("}")
        return "\n".join(lines) + "\n"


def statements(w: Writer, scope: Scope) -> list[str | Node]:
    body: list[str | Node] = []
    while w.budget > 0:
        body.append(w.any_statement(scope))
    for nest in (nests.simulation, nests.sum_of_terms):
        if w.chance(0.2) and nest.__name__ not in w.without:
            w.budget = 2
            body.insert(w.random.randint(0, len(body)), nest(w, scope))
    return body


def objective(w: Writer, outer: Scope) -> list[str | Node]:
    """A function that only reads its arguments, and is mostly one large loop."""
    scope = confined(outer, outer.scalars, "u")
    start = replace(scope, arrays=("x", "y"))
    w.budget //= 3
    body = statements(w, scope)
    w.budget = 2
    if w.chance(0.5) and "simulation" not in w.without:
        body.append(nests.simulation(w, scope))
    elif "sum_of_terms" not in w.without:
        body.append(nests.sum_of_terms(w, scope, returns=w.chance(0.6)))
    return ["double u[CAPACITY];", w.fill(start, "u"), *body, arithmetic.reduction(w, scope)]


def mapping(w: Writer, outer: Scope) -> list[str | Node]:
    """A function that reads x and writes y."""
    scope = replace(outer, arrays=("y",), read_only=("x", "x", "c"))
    return statements(w, scope)


def generate(seed: int, size: int, without: frozenset[str]) -> Program:
    w = Writer(seed, size, without)
    scope = Scope(("a", "s", "t"), ("x", "y"), read_only=("c",))
    body = w.random.choice((*[statements] * 2, *[objective] * 2, mapping))(w, scope)
    overlaps = "overlap" not in without and w.chance(0.25)
    y_offset = w.random.randint(0, 2) if overlaps else CAPACITY
    only = "restrict " if not overlaps and w.chance(0.3) else ""
    kinds = [k for k in REQUESTS if k not in without and not (w.use_single and "over" in k)]
    kinds = kinds or ["ordinary"]
    (kind,) = w.random.choices(kinds, [REQUESTS[k] for k in kinds])
    subject = f"f{seed}_slope" if "over" in kind else f"f{seed}"
    pointers = f"double *{only}x, double *{only}y, const double *{only}c, double *{only}w"
    root = Node(
        f"static double global{seed}[CAPACITY];",
        *(part for helper in w.helpers for part in helper.parts),
        f"static double f{seed}({pointers}, double a, int n) {{",
        f"n = {w.n};" if w.chance(0.15) else "",
        "double s = x[0], t = a * y[1];",
        *body,
        w.give("a + s * t + t - x[1] * s"),
        "}",
        f"PROGRAM({seed}, {w.n}, {y_offset}, {kind.upper()}, {subject})",
    )
    return Program(seed, root, w.use_single)


def source(programs: Sequence[Program], harness: str) -> str:
    """One C file that runs all the programs."""
    table = "".join(f"&program{p.seed}, " for p in programs)
    main = f"int main(void) {{ return run_all((const program *[]){{{table}NULL}}); }}\n"
    return "\n".join([harness, *(p.text() for p in programs), main])
