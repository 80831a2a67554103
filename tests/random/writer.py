"""What all kinds of statement share: the tree of lines, the scopes, and the choice of a kind.

Each function marked @statement writes one kind. A statement declares, initializes and frees all
that it adds to the scope, so any of them can be left out: that is all the reducer does.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from random import Random
from typing import TypeVar

from expressions import Expressions, Scope

CAPACITY = 72  # as in harness.h; enough for a vectorized and unrolled loop, and its tail
SHORT = 8
MAX_DEPTH = 4
MAX_REPEATS = 1600


class Node:
    """Lines of C, and between them the statements that they contain."""

    def __init__(self, *parts: "str | Node") -> None:
        self.parts = parts

    def descendants(self) -> Iterator["Node"]:
        for part in self.parts:
            if isinstance(part, Node):
                yield part
                yield from part.descendants()

    def lines(self, omitted: frozenset["Node"]) -> Iterator[str]:
        for part in self.parts:
            if isinstance(part, str):
                yield part
            elif part not in omitted:
                yield from part.lines(omitted)


Rule = Callable[["Writer", Scope], Node]
AnyRule = TypeVar("AnyRule", bound=Rule)
STATEMENTS: dict[str, tuple[Rule, float, bool]] = {}


def statement(weight: float, nests: bool = True) -> Callable[[AnyRule], AnyRule]:
    def register(rule: AnyRule) -> AnyRule:
        STATEMENTS[rule.__name__] = (rule, weight, nests)
        return rule

    return register


def each(i: str, start: str = "0", end: str = "n") -> str:
    return f"for (int {i} = {start}; {i} < {end}; {i}++)"


def blend(place: str, value: str) -> str:
    return f"{place} = 0.5 * ({place} + {value});"


def braces(*parts: str | Node) -> Node:
    return Node("{", *parts, "}")


def at(scope: Scope, index: str) -> Scope:
    return replace(scope, indices=(*scope.indices, index))


def looping(scope: Scope, index: str, trips: int) -> Scope:
    jumps = (*scope.jumps, "break;", "continue;")
    return replace(at(scope, index), jumps=jumps, repeats=scope.repeats * trips)


def with_arrays(scope: Scope, *arrays: str) -> Scope:
    return replace(scope, arrays=scope.arrays + 2 * arrays)


def owning(scope: Scope, cleanup: str) -> Scope:
    """Inside, the only way out is a return, which cleans up."""
    return replace(scope, jumps=(), cleanup=f"{cleanup} {scope.cleanup}")


def confined(scope: Scope, scalars: tuple[str, ...], *arrays: str) -> Scope:
    """Inside, the arrays from outside are only read."""
    read_only = scope.read_only + scope.arrays
    return replace(scope, scalars=scalars, arrays=arrays, read_only=read_only)


class Writer(Expressions):
    def __init__(self, seed: int, size: int, without: frozenset[str]) -> None:
        random = Random(seed)
        super().__init__(random, random.random() < 0.12 and "single" not in without)
        self.seed, self.budget, self.without = seed, size, without
        self.helpers: list[Node] = []
        self.names = 0
        self.shows_result = self.chance(0.35)  # if not, only the derivative depends on it
        is_long = self.chance(0.3) and "long" not in without
        self.n = random.randint(SHORT + 1, CAPACITY) if is_long else random.randint(3, SHORT)

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def global_name(self, stem: str) -> str:
        return self.name(f"{stem}{self.seed}_")

    def give(self, value: str) -> str:
        return f"return {'last_result = ' if self.shows_result else ''}{value};"

    def array(self, scope: Scope) -> str:
        return self.random.choice(scope.arrays)

    def source(self, scope: Scope) -> str:
        return self.random.choice(scope.arrays + scope.read_only)

    def buffer(self, name: str) -> tuple[str, str]:
        """The declaration of an array on the stack or the heap, and what frees it."""
        if self.chance(0.5):
            return f"double {name}[{self.random.choice(('n', 'CAPACITY'))}];", ""
        return f"double *{name} = malloc(n * sizeof *{name});", f"free({name});"

    def define(self, head: str, *parts: str | Node) -> None:
        attribute = "NOINLINE " if self.chance(0.7) else ""
        self.helpers.append(Node(f"static {attribute}{head} {{", *parts, "}"))

    def any_statement(self, scope: Scope) -> Node:
        self.budget -= 1
        is_rare = scope.repeats * max(self.n, SHORT) < MAX_REPEATS
        may_nest = self.budget > 0 and scope.depth < MAX_DEPTH and is_rare
        rules = [
            (rule, weight * (8 if name == "single_array" and self.use_single else 1))
            for name, (rule, weight, nests) in STATEMENTS.items()
            if name not in self.without and (may_nest or not nests)
        ]
        (rule,) = self.random.choices([r for r, _ in rules], [w for _, w in rules])
        return rule(self, scope)

    def body(self, scope: Scope) -> Node:
        inner = replace(scope, depth=scope.depth + 1)
        count = self.random.randint(1, 3) if self.budget > 0 else 1
        parts = [self.any_statement(inner) for _ in range(count)]
        if "exit" not in self.without and self.chance(0.35 if scope.jumps else 0.05):
            parts.insert(self.random.randint(0, count), self.early_exit(scope))
        return Node(*parts)

    def early_exit(self, scope: Scope) -> Node:
        if scope.jumps and self.chance(0.85):
            return Node(f"if ({self.condition(scope)}) {self.random.choice(scope.jumps)}")
        value = f"double early = {self.bounded(scope, 1)};"
        test = f"{self.condition(scope)} && {self.condition(scope)}"
        return Node(f"if ({test}) {{", value, scope.cleanup, self.give("early"), "}")

    def fill(self, scope: Scope, array: str, start: str = "0", end: str = "n") -> str:
        i = self.name("i")
        return f"{each(i, start, end)} {array}[{i}] = {self.bounded(at(scope, i), 1)};"

    def consume(self, scope: Scope, array: str) -> Node:
        """Lets a temporary array reach the outputs."""
        i = self.name("i")
        return Node(f"{each(i)} {blend(self.place(at(scope, i)), f'{array}[{i}]')}")

    def using(self, scope: Scope, array: str, cleanup: str = "") -> Node:
        inner = with_arrays(owning(scope, cleanup) if cleanup else scope, array)
        return Node(self.body(inner), self.consume(scope, array))

    def helper(self, scope: Scope, recursive: bool = False) -> str:
        """Defines a function of (p, q, data, a, n, level), and returns its name."""
        name = self.global_name("helper")
        repeats = scope.repeats * (7 if recursive else 1)
        inner = Scope(("a",), ("p", "q"), ("data",), depth=scope.depth + 1, repeats=repeats)
        parts = [self.body(inner)]
        for _ in range(self.random.randint(1, 2) if recursive else 0):
            again = f"{name}(q, p, data, {self.bounded(inner, 1)}, n, level - 1)"
            use = blend(self.place(inner), "r")
            parts.append(Node("if (level > 0) {", f"double r = {again};", use, "}"))
        head = (
            f"double {name}(double *p, double *q, const double *data, double a, int n, int level)"
        )
        self.define(head, *parts, f"return {self.bounded(inner)};")
        return name

    def call_of(self, scope: Scope, callee: str) -> Node:
        r = self.name("r")
        scalar = self.odd() if self.chance(0.2) else self.bounded(scope, 1)
        arrays = f"{self.array(scope)}, {self.array(scope)}, {self.source(scope)}"
        arguments = f"{arrays}, {scalar}, n, n % 2 + 1"
        return braces(f"double {r} = {callee}({arguments});", blend(self.place(scope), r))
