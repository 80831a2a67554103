"""Statements that compute: assignments, and loops over arrays with no statement inside."""

from dataclasses import replace

from expressions import Scope
from writer import (
    SHORT,
    Node,
    Writer,
    at,
    blend,
    braces,
    each,
    statement,
)


@statement(10, nests=False)
def assign(w: Writer, scope: Scope) -> Node:
    place, value = w.place(scope), w.bounded(scope)
    return Node(blend(place, value) if w.chance(0.5) else f"{place} = {value};")


@statement(0.7, nests=False)
def exchange(w: Writer, scope: Scope) -> Node:
    a, b, old = w.place(scope), w.place(scope), w.name("old")
    return braces(f"double {old} = {a};", f"{a} = {b};", f"{b} = {old};")


@statement(1, nests=False)
def count(w: Writer, scope: Scope) -> Node:
    return Node(f"counter = counter * 31 + {w.index(scope)} + {w.random.randint(1, 99)};")


@statement(1.5, nests=False)
def reduction(w: Writer, scope: Scope) -> Node:
    i, total = w.name("i"), w.name("total")
    term = w.bounded(at(scope, i))
    start, step, value = w.random.choice(
        (
            *[("0", f"{total} += {term};", f"{total} / n")] * 3,
            ("1", f"{total} *= 1 + 0.2 * {term};", f"tanh({total})"),
            ("-3", f"{total} = MAX({total}, {term} + 1e-3 * {i});", f"0.9 * {total}"),
        )
    )
    return braces(f"double {total} = {start};", f"{each(i)} {step}", blend(w.place(scope), value))


@statement(0.7, nests=False)
def accumulate(w: Writer, scope: Scope) -> Node:
    i, j, array = w.name("i"), w.name("j"), w.array(scope)
    inner = at(at(scope, i), j)
    add = f"{array}[{w.index(inner)}] += 0.1 * sin({w.real(inner, 1).text});"
    loops = f"{each(i)} {each(j, end=w.random.choice((i, 'n')) if w.n <= SHORT else '3')}"
    return Node(f"{loops} {add}", f"{each(i)} {array}[{i}] = atan({array}[{i}]);")


def stencil_sweep(w: Writer, scope: Scope, target: str, source: str) -> str:
    i = w.name("i")
    left, right = w.random.choice((*[(1, 1)] * 4, (0, 1), (1, 0), (2, 2), (1, 2)))
    terms = tuple(f"{source}[{i} + {d}]" for d in range(-left, right + 1))
    around = replace(at(scope, i), terms=terms)
    value = f"0.3 * ({terms[0]} + {terms[-1]}) + 0.4 * {w.bounded(around, 1)}"
    return f"{each(i, str(left), f'n - {right}')} {target}[{i}] = {value};"


@statement(1, nests=False)
def stencil(w: Writer, scope: Scope) -> Node:
    return Node(stencil_sweep(w, scope, w.array(scope), w.array(scope)))


@statement(1, nests=False)
def noise(w: Writer, scope: Scope) -> Node:
    """Running this a second time would give another number."""
    draw = w.random.choice(("(rand() % 1024)", "((counter = counter * 1664525 + 12345) >> 22)"))
    r = w.name("r")
    use = blend(w.place(scope), f"{r} * {w.leaf(scope)}")
    return braces(f"double {r} = {draw} / 1024.0;", use)


def elements(w: Writer, scope: Scope, i: str) -> Scope:
    """Prefers the current elements of two arrays, as a loop that vectorizes does."""
    return replace(at(scope, i), terms=(f"{w.source(scope)}[{i}]", f"{w.source(scope)}[{i}]"))


@statement(2, nests=False)
def elementwise(w: Writer, scope: Scope) -> Node:
    i = w.name("i")
    inner = elements(w, scope, i)
    lines = [
        Node(f"{guard}{w.array(scope)}[{i}] = {w.bounded(inner)};")
        for guard in w.random.choices(
            ("", "", f"if ({w.condition(inner)}) "), k=w.random.randint(1, 2)
        )
    ]
    return Node(each(i) + " {", *lines, "}")


@statement(0.8, nests=False)
def take(w: Writer, scope: Scope) -> Node:
    """Under a mask, an element is read and then overwritten."""
    i, taken = w.name("i"), w.name("taken")
    inner, place = elements(w, scope, i), f"{w.array(scope)}[{i}]"
    return Node(
        each(i) + " {",
        f"double {taken} = {w.leaf(scope)};",
        f"if ({w.condition(inner)}) {taken} = {place}, {place} = {w.leaf(scope)};",
        blend(w.random.choice((f"{w.array(scope)}[{i}]", w.place(scope))), taken),
        "}",
    )


@statement(0.7, nests=False)
def recurrence(w: Writer, scope: Scope) -> Node:
    """Each element depends on one a few places back, which limits the width of vectors."""
    i, array, gap = w.name("i"), w.array(scope), w.random.choice((1, 1, 2, 3, 4, 8))
    behind, ahead = w.random.sample((f"{array}[{i} - {gap}]", f"{array}[{i}]"), 2)
    value = f"0.5 * ({behind} + {w.bounded(elements(w, scope, i), 1)})"
    return Node(f"{each(i, str(gap))} {ahead} = {value};")


@statement(1)
def rows(w: Writer, scope: Scope) -> Node:
    """Each outer iteration sums an inner loop of its own, as in a product of matrix and vector."""
    i, j, total = w.name("i"), w.name("j"), w.name("total")
    left, right = w.source(scope), w.source(scope)
    entry = w.random.choice((f"({i} + {j}) % n", f"({i} * 3 + {j}) % n", i, j))
    inner = replace(at(at(scope, i), j), terms=(f"{left}[{i}]", f"{right}[{j}]"))
    term = w.random.choice((f"{left}[{entry}] * {right}[{j}]", w.real(inner).text))
    start, end = w.random.choice((*[("0", "n")] * 3, ("0", i), (f"{i} + 1", "n"), ("0", "3")))
    return Node(
        each(i) + " {",
        f"double {total} = {w.leaf(at(scope, i))};",
        f"{each(j, start, end)} {total} += {term};",
        blend(w.random.choice((f"{w.array(scope)}[{i}]", w.place(scope))), f"tanh({total} / n)"),
        "}",
    )


@statement(0.5, nests=False)
def grid(w: Writer, scope: Scope) -> Node:
    """A stencil in two dimensions."""
    i, j, width, source = w.name("i"), w.name("j"), w.name("width"), w.source(scope)
    here = f"{i} * {width} + {j}"
    around = " + ".join(f"{source}[{here} {d}]" for d in ("- 1", "+ 1", f"- {width}", f"+ {width}"))
    return braces(
        f"int {width} = {w.random.choice(('3', '7', 'n / 3', 'n / 4 + 1'))};",
        f"{each(i, '1', f'n / {width} - 1')} {each(j, '1', f'{width} - 1')}",
        f"{w.array(scope)}[{here}] = 0.2 * ({around} + {source}[{here}] * sin({w.leaf(scope)}));",
    )


@statement(0.4, nests=False)
def complex_product(w: Writer, scope: Scope) -> Node:
    z, u = w.name("z"), w.name("u")
    value = w.random.choice(
        (f"{z} * {u} / 8", f"{z} / (2 * {u})", f"cexp({z} / 4)", f"conj({u}) / 2", f"csqrt({u})")
    )
    return braces(
        f"double complex {z} = {w.leaf(scope)} + I * {w.leaf(scope)};",
        f"double complex {u} = 2.9 + sin({w.leaf(scope)}) + I * {w.leaf(scope)};",
        f"{z} = {value};",
        blend(w.place(scope), f"sin(creal({z}) + 0.5 * cimag({z}))"),
    )


@statement(0.3, nests=False)
def extended(w: Writer, scope: Scope) -> Node:
    v, i = w.name("v"), w.name("i")
    product = f"{each(i, '1')} {v}[{i}] *= 0.5L * {v}[{i} - 1];"
    return braces(f"long double {v}[CAPACITY];", w.fill(scope, v), product, w.consume(scope, v))


@statement(0.8)
def pairs(w: Writer, scope: Scope) -> Node:
    """Records of a few fields meet in pairs, and each pair pushes both of its own."""
    i, j, d, energy = (w.name(stem) for stem in ("i", "j", "d", "energy"))
    width, source, force = w.random.randint(1, 3), w.source(scope), w.array(scope)
    gaps = [f"{source}[{width} * {i} + {k}] - {source}[{width} * {j} + {k}]" for k in range(width)]
    push = f"{force}[{width} * {i}] += 0.02 * {d}, {force}[{width} * {j}] -= 0.02 * {d};"
    start, end = w.random.choice(((f"{i} + 1", f"n / {width}"), ("0", i), ("0", f"n / {width}")))
    return braces(
        f"double {energy} = 0;",
        f"{each(i, end=f'n / {width}')} {each(j, start, end)} {{",
        f"if ({i} == {j}) continue;" if w.chance(0.3) else "",
        f"double {d} = 1 / sqrt(1 + {' + '.join(f'({gap}) * ({gap})' for gap in gaps)});",
        Node(f"{energy} += {d} * {w.leaf(at(at(scope, i), j))};"),
        Node(push) if w.chance(0.5) else "",
        "}",
        blend(w.place(scope), f"{energy} / (n * n)"),
    )


@statement(0.8, nests=False)
def strided(w: Writer, scope: Scope) -> Node:
    """Each iteration reads and writes some fields of a record, upwards or downwards."""
    i, width = w.name("i"), w.random.randint(2, 4)

    def field(array: str) -> str:
        return f"{array}[{width} * {i} + {w.random.randrange(width)}]"

    inner = replace(at(scope, i), terms=tuple(field(w.source(scope)) for _ in range(3)))
    target, down = w.array(scope), f"for (int {i} = n / {width} - 1; {i} >= 0; {i}--)"
    lines = [Node(f"{field(target)} = {w.bounded(inner, 1)};") for _ in range(width - 1)]
    return Node(w.random.choice((each(i, end=f"n / {width}"), down)) + " {", *lines, "}")


@statement(0.6, nests=False)
def soft_maximum(w: Writer, scope: Scope) -> Node:
    i, most, total, array = w.name("i"), w.name("most"), w.name("total"), w.source(scope)
    value = f"({array}[{i}] + 1e-3 * {i})"
    find = (f"{most} = MAX({most}, {value});", f"if (LESS({most}, {value})) {most} = {value};")
    return braces(
        f"double {most} = -9, {total} = 0;",
        f"{each(i)} {w.random.choice(find)}",
        f"{each(i)} {total} += exp({value} - {most});",
        Node(f"{each(i)} {w.array(scope)}[{i}] = exp({value} - {most}) / {total};"),
        blend(w.place(scope), f"0.9 * ({w.random.choice((most, '0'))} + log({total} / n) / 9)"),
    )


@statement(0.5, nests=False)
def lookup(w: Writer, scope: Scope) -> Node:
    """A value decides where a table is read, or written."""
    i, k, u, table = w.name("i"), w.name("k"), w.name("u"), w.array(scope)
    between = f"{table}[{k}] + ({u} - {k}) * ({table}[{k} + 1] - {table}[{k}])"
    use = (blend(w.place(at(scope, i)), between), blend(f"{table}[{k}]", f"{u} - {k}"))
    return Node(
        each(i) + " {",
        f"double {u} = (n - 1) * (0.5137 + 0.47 * sin({w.leaf(elements(w, scope, i))}));",
        f"int {k} = WHOLE({u});",
        w.random.choice(use),
        "}",
    )
