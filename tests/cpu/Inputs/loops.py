"""Writes a C++ program that checks the derivatives of random loops: loops.py FIRST_SEED COUNT.

Odd seeds give flat loops over arrays that may overlap. Even seeds give a sum of terms that have
loops, branches and buffers of their own. No index reaches LENGTH of loops.h.
"""

import random
import sys
from collections.abc import Callable

FORMS = (
    "({0} + {1}) * R(0.5)",
    "({0} - {1}) * R(0.5)",
    "{0} * {1}",
    "{0} * {1}",
    "({0} * {1} + {2}) * R(0.5)",
    "{0} / (R(1) + square({1}))",
    "sqrt(R(0.1) + square({0}))",
    "exp(R(0) - square({0}))",
    "log(R(1) + square({0}))",
    "sin({0})",
    "({0} < R(0.1) ? {1} : {2})",
)
STEPS = ("i", "i", "i", "i", "i + m", "n - i", "2 * i", "3 * i", "i * m", "m", "picks[i]")
HEADS = (
    "for (int i = 0; i < n; i++)",
    "for (int i = 0; i < n; i++)",
    "for (long i = 1; i < n - 1; i++)",
    "for (int i = n - 1; i >= 0; i--)",
    "for (int i = 0; i < n; i += 2)",
)
RESULTS = (
    "sum = sum + a * b;",
    "sum = sum + a * b;",
    "for (int j = 0; j < m; j++) sum = sum + a * b * x[j];",
    "if (sum < a * b) sum = a * b;",
    "y[i] = a * b;",
    "y[0] = y[0] + a * b;",
)


class Writer:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.pick = self.rng.choice
        self.forms = FORMS if self.chance(0.4) else FORMS[:7]

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def expression(self, leaf: Callable[[], str], depth: int = 2) -> str:
        if not depth or self.chance(0.15):
            return leaf()
        parts = [f"({self.expression(leaf, depth - 1)})" for _ in range(3)]
        return self.pick(self.forms).format(*parts)

    def flat_loop(self) -> str:
        steps = {name: self.pick(STEPS) for name in "xytu"}
        written = self.pick("yytu")
        read = "xx" + "".join(name for name in "ytu" if name != written or self.chance(0.3))
        scalars = ["last"] if self.chance(0.2) else []

        def element(name: str, spread: int) -> str:
            step = self.pick(STEPS) if self.chance(0.1) else steps[name]
            return f"{name}[{step} + {self.rng.randint(-spread, spread)}]"

        def leaf() -> str:
            return self.pick([*scalars, "R(i) / R(300)", *(element(name, 2) for name in read)])

        lines = [f"R now = {self.expression(leaf, 1)};"]
        scalars.append("now")
        for _ in range(self.rng.randint(1, 3)):
            target = element(written, int(self.chance(0.3)))
            value = self.expression(leaf)
            forms = (f"{target} = {value};", f"{target} = {target} * R(0.5) + {value} * R(0.5);")
            line = self.pick([*forms, f"sum = sum + {value};"])
            test = self.pick([f"{leaf()} < R(0.2)", "i % 3", "i > m", "m > 2"])
            lines.append(f"if ({test}) {line}" if self.chance(0.25) else line)
        loop = f"{self.pick(HEADS)} {{ {' '.join(lines)} last = now; }}"
        return f"for (int pass = 0; pass < m; pass += 4) {loop}" if self.chance(0.2) else loop

    def flat_loops(self) -> list[str]:
        return [
            "R *own = (R *)malloc(LENGTH * sizeof(R)), *t = own + MARGIN, last = x[0];",
            "for (int i = 0; i < LENGTH; i++) own[i] = x[i - MARGIN] * R(0.9);",
            f"R *u = {self.pick(['y + m', 't + m', 'm % 2 ? y : t + 1', 't + 3 * n'])};",
            *(self.flat_loop() for _ in range(self.rng.randint(1, 3))),
            "for (int i = 0; i < LENGTH; i++) sum = sum + own[i] * own[i] * R(0.1);",
            "free(own);",
            "return sum + last;",
        ]

    def term_leaf(self, buffers: list[str], index: str) -> Callable[[], str]:
        shared = [f"x[{at}]" for at in (index, index, f"i * m + {index}", "i", "picks[i]")]
        own = [f"{name}[{index}]" for name in buffers if index != "0"]
        return lambda: self.pick(["a", "b", "R(i) / R(300)", *shared, *own, *own])

    def term_statement(self, buffers: list[str], depth: int) -> str:
        scalar = self.pick("ab")
        flat, each, pair = (self.expression(self.term_leaf(buffers, at)) for at in "0jk")
        count = self.pick(["m"] * 6 + ["(picks[i] < m ? picks[i] : m)"])
        loop = f"for (int j = 0; j < {count}; j++)"
        mix = f"{scalar} = {scalar} * R(0.5) + R(0.5) *"
        choices = [
            f"{mix} {flat};",
            f"{loop} {mix} {each};",
            f"{{ R c = 0; {loop} c = c + {each}; {mix} c / (R(1) + square(c)); }}",
            f"{loop} for (int k = 0; k < j; k++) {mix} {pair};",
            f"{loop} {mix} R(draw(&state)) * {each};",
            f"for (R left = R(1); R(0.2) < left; left = left * R(0.4) * sqrt(R(2) + sin(a))) "
            f"{mix} {flat};",
        ][: self.pick([4, 4, 5, 6])]
        for name in buffers:
            choices += [f"{loop} {name}[j] = {each};", f"if (m) {mix} {name}[picks[i] % m];"]
        if depth:
            test = self.pick(["a < b", "i % 3", "m > 2", "x[i] < R(0)"])
            arms = [self.term_statement(buffers, depth - 1) for _ in range(2)]
            choices.append(f"if ({test}) {{ {arms[0]} }} else {{ {arms[1]} }}")
            choices.append(f"for (int pass = 0; pass < m; pass += 4) {{ {' '.join(arms)} }}")
        return self.pick(choices)

    def terms(self) -> list[str]:
        ahead, body = ["uint64_t state = 12345;"], ["R a = x[i], b = x[1];"]
        end: list[str] = []
        after: list[str] = []
        buffers: list[str] = []
        for name in "pq"[: self.rng.randint(0, 2)]:
            allocation = f"R *{name} = (R *)malloc(m * sizeof(R));"
            home = self.pick(["ahead", "ahead", "heap", "stack"])
            (ahead if home == "ahead" else body).append(
                f"R {name}[12];" if home == "stack" else allocation
            )
            if home != "stack":
                (after if home == "ahead" else end).append(f"free({name});")
            fill = self.expression(self.term_leaf(buffers, "j"), 1)
            copy = f"memcpy({name}, {self.pick(['x + i * m', *buffers])}, m * sizeof(R));"
            loop = f"for (int j = 0; j < m; j++) {name}[j] = {fill};"
            body.append(copy if self.chance(0.25) else loop)
            if home == "ahead" and self.chance(0.15):
                after.insert(0, f"if (n && m) sum = sum + {name}[0];")
            buffers.append(name)
        body += [self.term_statement(buffers, 2) for _ in range(self.rng.randint(1, 3))]
        body += [f"for (int j = 0; j < m; j++) b = b + a * {name}[j];" for name in buffers]
        result = self.pick(RESULTS)
        after.append(self.pick(["return sum;"] * 3 + ["y[-1] = sum; return sum * sum;"]))
        return [*ahead, "for (int i = 0; i < n; i++) {", *body, result, *end, "}", *after]


def program(seeds: range) -> str:
    lines, calls = ['#include "loops.h"'], []
    for seed in seeds:
        writer = Writer(seed)
        real = writer.pick(["double", "double", "float"])
        head = f"template <class R> R k{seed}(const R *x, R *y, const int *picks, int n, int m) {{"
        lines += [head, "R sum = 0;", *(writer.flat_loops() if seed % 2 else writer.terms()), "}"]
        calls.append(f"check<{real}, k{seed}<{real}>>({seed}, k{seed}<dual<{real}>>);")
    report = f'printf("{len(seeds)} kernels, %d failures\\n", failures);'
    return "\n".join([*lines, "int main() {", *calls, report, "return failures != 0;", "}"])


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    print(program(range(first, first + count)))
