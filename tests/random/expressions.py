"""Random expressions without side effects, each with a bound on its magnitude.

Every stored value stays within LIMIT, so no program overflows however long it loops. One side of
every comparison and kink is shifted by an odd constant, so that copies of one value never tie.
"""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

LIMIT = 2.0


@dataclass(frozen=True)
class Scope:
    """What code may use at one place. Arrays hold n elements, and indices lie in [0, n)."""

    scalars: tuple[str, ...]
    arrays: tuple[str, ...]
    read_only: tuple[str, ...] = ()
    indices: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()  # values to prefer, such as the current element
    jumps: tuple[str, ...] = ()  # statements that leave this place
    cleanup: str = ""  # what must run before a return
    depth: int = 0
    repeats: int = 1  # a bound on how often this place runs


@dataclass(frozen=True)
class Real:
    text: str
    bound: float


# A template, and its bound given those of the operands.
UNARY = (
    ("sin({0})", lambda _: 1.0),
    ("cos({0})", lambda _: 1.0),
    ("tanh({0})", lambda _: 1.0),
    ("atan({0})", lambda _: 1.6),
    ("exp(0.6 * sin({0}))", lambda _: 1.9),
    ("log(1.5 + cos({0}))", lambda _: 1.0),
    ("sqrt(1 + {0} * {0})", lambda a: 1 + a),
    ("exp(-{0} * {0})", lambda _: 1.0),
    ("log1p({0} * {0})", lambda a: a),
    ("erf({0})", lambda _: 1.0),
    ("(1 / (1 + exp(-{0})))", lambda _: 1.0),
    ("(-{0})", lambda a: a),
    ("ABS({0} + {odd})", lambda a: a + 0.5),
    ("({0} * {odd})", lambda a: a / 2),
)
BINARY: tuple[tuple[str, Callable[[float, float], float]], ...] = (
    *[("({0} + {1})", lambda a, b: a + b), ("({0} * {1})", lambda a, b: a * b)] * 4,
    ("({0} - {1})", lambda a, b: a + b),
    ("({0} / (1 + {1} * {1}))", lambda a, _: a),
    ("pow(1.2 + 0.4 * sin({0}), cos({1}))", lambda _a, _b: 1.6),
    ("hypot({0}, 1.5 + sin({1}))", lambda a, _: a + 2.5),
    ("atan2({0}, 1.5 + sin({1}))", lambda _a, _b: 1.6),
    ("MAX({0}, {1} + {odd})", lambda a, b: max(a, b + 0.5)),
    ("MIN({0}, {1} + {odd})", lambda a, b: max(a, b + 0.5)),
    ("(LESS({0}, {1} + {odd}) ? {1} + {odd} : {0})", lambda a, b: max(a, b + 0.5)),
    ("({condition} ? {0} : {1})", max),
)


class Expressions:
    def __init__(self, random: Random, use_single: bool) -> None:
        self.random = random
        self.use_single = use_single

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def odd(self) -> str:
        return f"{self.random.choice((-1, 1)) * self.random.uniform(0.05, 0.5):.6f}"

    def index(self, scope: Scope) -> str:
        if not scope.indices or self.chance(0.15):
            return self.random.choice(("0", "1", "2", "n - 1", "n / 2"))
        i, j = self.random.choice(scope.indices), self.random.choice(scope.indices)
        shapes = (f"n - 1 - {i}", f"({i} + 1) % n", f"({i} + 2 * {j}) % n", f"{i} / 2")
        return scope.indices[-1] if self.chance(0.5) else self.random.choice((i, *shapes))

    def place(self, scope: Scope) -> str:
        if self.chance(0.4):
            return self.random.choice(scope.scalars)
        return f"{self.random.choice(scope.arrays)}[{self.index(scope)}]"

    def leaf(self, scope: Scope) -> str:
        if scope.terms and self.chance(0.4):
            return self.random.choice(scope.terms)
        if scope.read_only and self.chance(0.2):
            return f"{self.random.choice(scope.read_only)}[{self.index(scope)}]"
        return self.place(scope)

    def condition(self, scope: Scope) -> str:
        if self.chance(0.65):
            less = self.random.choice((*["LESS"] * 4, "NOT_AT_LEAST", "UNEQUAL_AT_MOST"))
            return f"{less}({self.leaf(scope)}, {self.leaf(scope)} + {self.odd()})"
        test = self.random.choice(("% 2 == 0", "% 3 == 1", "> 1", "< 3", "== 2"))
        return f"{self.random.choice((*scope.indices, 'n', 'counter'))} {test}"

    def real(self, scope: Scope, depth: int = 2) -> Real:
        if depth == 0 or self.chance(0.15):
            return Real(self.leaf(scope), LIMIT)
        a = self.real(scope, depth - 1)
        if self.use_single and self.chance(0.2):
            return Real(f"(double)SINGLE(sin)((single){a.text} * 0.75f)", 1)
        if self.chance(0.3):
            template, unary_bound = self.random.choice(UNARY)
            return Real(template.format(a.text, odd=self.odd()), unary_bound(a.bound))
        b = self.real(scope, depth - 1)
        template, bound = self.random.choice(BINARY)
        text = template.format(a.text, b.text, odd=self.odd(), condition=self.condition(scope))
        return Real(text, bound(a.bound, b.bound))

    def bounded(self, scope: Scope, depth: int = 2) -> str:
        """An expression that may be stored."""
        value = self.real(scope, depth)
        if value.bound <= LIMIT:
            return value.text
        if value.bound <= 2 * LIMIT and self.chance(0.6):
            return f"0.5 * {value.text}"
        return f"{self.random.choice(('sin', 'sin', 'tanh', 'atan'))}({value.text})"
