"""variants.py FIRST_SEED COUNT: prints a C program that checks the gradients of random functions.

Each works on tagged unions as an interpreter does: it passes them to and from recursive calls, and
copies them whole, by one member or in pieces. LLVM moves such a union under any member's type.
"""

import random
import sys
from typing import NamedTuple


class Member(NamedTuple):
    declaration: str
    value: str  # of the variant v
    setter: str  # of v, from the number y, the count k or the variant other


# A $ stands for the name of the function.
NUMBER = Member("double d", "v.u.d", "v.u.d = y")
WORDS = {
    "d": NUMBER,
    "l": Member("long l", "(double)v.u.l", "v.u.l = k"),
    "p": Member("double *p", "*v.u.p", "*(v.u.p = malloc(8)) = y"),
    "q": Member("void *q", "*(double *)v.u.q", "*(double *)(v.u.q = malloc(8)) = y"),
    "c": Member(
        "struct $_pair *c",
        "$_value(v.u.c->a) * 0.5 + $_value(v.u.c->b)",
        "v.u.c = malloc(sizeof *v.u.c); v.u.c->a = other; v.u.c->b = $_make($_NUMBER, y, other)",
    ),
}
MEMBERS = {
    **WORDS,
    "i": Member("int i", "v.u.i", "v.u.i = k - 3"),
    "s": Member("short s", "v.u.s", "v.u.s = -k"),
    "b": Member("char b", "v.u.b", "v.u.b = k"),
}
PRELUDE = """#include <string.h>
#include "gradient.h"
#define SWAP(T, x, y, k) \\
  for (size_t n = 0; n < sizeof *(x) / sizeof(T) * (k > 0); n++) { \\
    T kept = ((T *)(x))[n]; ((T *)(x))[n] = ((T *)(y))[n]; ((T *)(y))[n] = kept; }
typedef int __attribute__((may_alias)) half;
typedef void *__attribute__((may_alias)) word;
"""
FUNCTIONS = """
typedef struct {{ {fields} }} $_variant;
struct $_pair {{ $_variant a, b; }};
enum {{ $_NUMBER = {number} }};
static double $_value($_variant v) {{ switch (v.tag) {{ {values} }} return 0; }}
static $_variant $_make(int k, double y, $_variant other) {{
  $_variant v = {{0}};
  switch (v.tag = k % {count}) {{ {setters} }}
  return v;
}}
static $_variant $_step($_variant a, $_variant b, $_variant *stack, int k) {{
  if (k <= 0) return {first};
  {before}
  a = $_step(b, {argument}, stack, k - 1);
  {after}
  return {last};
}}
static double $(const double *x, int n) {{
  $_variant zero = {{.tag = $_NUMBER}}, {stack};
  double sum = 0;
  for (int i = 0; i < 4; i++) stack[i] = $_make(i, x[i] * x[4], zero);
  for (int i = 0; i < n - 2; i++) {{
    $_variant a = $_make(i, x[i], zero), b = $_make(i + 1, x[5] * x[i], a);
    sum += sin($_value($_step(a, b, stack, i)));
  }}
  for (int i = 0; i < 4; i++) sum += i * $_value(stack[i]);
  return sum;
}}
DEFINE_CHECK($)
"""


def place(r: random.Random) -> str:
    return f"stack[(k * {r.choice((1, 3))} + {r.randrange(4)}) % 4]"


def variant(r: random.Random, depth: int) -> str:
    kind = r.randrange(6 if depth else 3)
    if kind < 3:
        return ("a", "b", place(r))[kind]
    x, y = variant(r, depth - 1), variant(r, depth - 1)
    if kind == 3:
        return f"(k & {r.randint(1, 2)} ? {x} : {y})"
    return f"$_make(k + {r.randrange(5)}, sin($_value({x})) * cos($_value({y})), {variant(r, 0)})"


def statement(r: random.Random, names: list[str]) -> str:
    to, source, own = place(r), place(r), r.choice("ab")
    member = r.choice([name for name in names if name in WORDS])
    forms = (
        f"{own} = {variant(r, 2)};",
        f"{{ $_variant z = {variant(r, 2)}; {to} = z; }}",
        f"memmove(&{to}, &{source}, sizeof a);",
        f"{{ $_variant z = {to}; {to} = {own}; {own} = z; }}",
        f"{to}.tag = {own}.tag; {to}.u = {own}.u;",
        f"{{ $_variant z = {source}; {to}.tag = z.tag; {to}.u.{member} = z.u.{member}; }}",
        f"SWAP({r.choice(('char', 'half', 'word'))}, &{to}, &{source}, k)",
        f"{own} = $_step({variant(r, 1)}, {variant(r, 1)}, stack, k - 1);",
    )
    return r.choice(forms)


def function(seed: int) -> str:
    r = random.Random(seed)
    names = ["d", *r.sample(sorted(MEMBERS.keys() - {"d"}), r.randint(1, 4))]
    r.shuffle(names)
    members = [MEMBERS[name] for name in names]
    union = "union { " + "".join(f"{m.declaration}; " for m in members) + "} u;"
    fields = [union, f"{r.choice(('char', 'int', 'long'))} tag;", r.choice(("", "", "double w;"))]
    r.shuffle(fields)
    return FUNCTIONS.format(
        fields=" ".join(fields),
        number=members.index(NUMBER),
        count=len(members),
        values=" ".join(f"case {i}: return {m.value};" for i, m in enumerate(members)),
        setters=" ".join(f"case {i}: {m.setter}; break;" for i, m in enumerate(members)),
        first=r.choice("ab"),
        before="\n  ".join(statement(r, names) for _ in range(r.randint(2, 4))),
        argument=variant(r, 1),
        after=statement(r, names),
        last=r.choice("aab"),
        stack=r.choice(("stack[4]", "*stack = malloc(4 * sizeof zero)")),
    ).replace("$", f"seed{seed}")


def main(first: int, count: int) -> None:
    seeds = range(first, first + count)
    checks = "".join(f"  check_seed{seed}(6);\n" for seed in seeds)
    print(PRELUDE, *map(function, seeds), f"int main(void) {{\n{checks}  return check_done();\n}}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
