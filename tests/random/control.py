"""Statements that loop, branch, jump and call."""

from dataclasses import replace

from expressions import Scope
from writer import (
    Node,
    Writer,
    at,
    blend,
    braces,
    each,
    looping,
    statement,
)


@statement(6)
def for_loop(w: Writer, scope: Scope) -> Node:
    i = w.name("i")
    head = w.random.choice(
        (
            *[each(i)] * 3,
            each(i, start=w.index(scope)),
            each(i, end="3"),
            f"for (int {i} = n - 1; {i} >= 0; {i}--)",
            f"for (long {i} = {w.random.randint(0, 1)}; {i} < n; {i} += {w.random.randint(2, 3)})",
            f"for (unsigned {i} = n; {i}-- > 0;)",
            f"for (int {i} = 1; {i} < n; {i} *= 2)",
            f"for (int {i} = n - 1; {i} > 0; {i} -= 2)",
        )
    )
    return Node(head + " {", w.body(looping(scope, i, w.n)), "}")


@statement(1.5)
def while_loop(w: Writer, scope: Scope) -> Node:
    i = w.name("i")
    test = f"{i} < n - 1 && ({i} < 1 || {w.condition(scope)})"
    head, tail = w.random.choice(((f"while ({test}) {{", "}"), ("do {", f"}} while ({test});")))
    return braces(f"int {i} = -1;", head, f"{i}++;", w.body(looping(scope, i, w.n)), tail)


@statement(0.8)
def pointer_loop(w: Writer, scope: Scope) -> Node:
    p, array = w.name("p"), w.array(scope)
    inner = replace(looping(scope, "0", w.n), indices=scope.indices, terms=(f"(*{p})",))
    head = f"for (double *{p} = {array}; {p} != {array} + n; {p}++) {{"
    return Node(head, w.body(replace(inner, scalars=(*scope.scalars, f"{p}[0]"))), "}")


@statement(2.5)
def branch(w: Writer, scope: Scope) -> Node:
    test = w.condition(scope)
    if w.chance(0.3):
        test += w.random.choice((" && ", " || ")) + w.condition(scope)
    otherwise = ("} else {", w.body(scope)) if w.chance(0.5) else ()
    return Node(f"if ({test}) {{", w.body(scope), *otherwise, "}")


@statement(0.8)
def switch(w: Writer, scope: Scope) -> Node:
    parts: list[str | Node] = [f"switch (({w.index(scope)} + ({w.condition(scope)})) % 4) {{"]
    for label in w.random.sample(("case 0", "case 1", "case 2", "default"), 3):
        parts += [f"{label}: {{", w.body(scope), "break;" if w.chance(0.7) else "", "}"]
    return Node(*parts, "}")


@statement(0.8)
def goto(w: Writer, scope: Scope) -> Node:
    label = w.name("done")
    inner = replace(scope, jumps=(*scope.jumps, f"goto {label};", f"goto {label};"))
    return Node(braces(for_loop(w, inner), w.body(inner)), f"{label}:;")


@statement(0.6)
def irreducible(w: Writer, scope: Scope) -> Node:
    i, top, middle = w.name("i"), w.name("top"), w.name("middle")
    inner = replace(at(scope, i), repeats=scope.repeats * 3)
    return braces(
        f"int {i} = 0;",
        f"if ({w.condition(scope)}) goto {middle};",
        f"{top}:;",
        braces(w.body(inner)),
        f"{middle}:;",
        braces(w.body(inner)),
        f"if (++{i} < 3) {{ if ({w.condition(scope)}) goto {middle}; goto {top}; }}",
    )


@statement(1.5)
def call(w: Writer, scope: Scope) -> Node:
    callee = w.helper(scope)
    return Node(*(w.call_of(scope, callee) for _ in range(w.random.randint(1, 2))))


@statement(0.6)
def recursion(w: Writer, scope: Scope) -> Node:
    return w.call_of(scope, w.helper(scope, recursive=True))


@statement(0.5)
def function_pointer(w: Writer, scope: Scope) -> Node:
    first, second, table = w.helper(scope), w.helper(scope), w.global_name("table")
    if w.chance(0.5):
        return w.call_of(scope, f"({w.condition(scope)} ? {first} : {second})")
    w.helpers.append(Node(f"static __typeof__({first}) *{table}[] = {{{first}, {second}}};"))
    return w.call_of(scope, f"{table}[{w.condition(scope)}]")


@statement(0.5)
def computed_goto(w: Writer, scope: Scope) -> Node:
    first, second, table = w.name("first"), w.name("second"), w.name("labels")
    return braces(
        f"void *{table}[] = {{&&{first}, &&{second}}};",
        f"goto *{table}[{w.condition(scope)}];",
        f"{first}:;",
        braces(w.body(scope)),
        f"{second}:;",
    )


@statement(0.6, nests=False)
def converge(w: Writer, scope: Scope) -> Node:
    """Newton's method for a square root: the trip count depends on the data."""
    square, root = w.name("square"), w.name("root")
    step = f"{root} = ({root} + {square} / {root}) / 2;"
    return braces(
        f"double {square} = 3 + {w.bounded(scope, 1)}, {root} = 4;",
        f"while (LESS(0.01, {root} * {root} - {square})) {step}",
        blend(w.place(scope), f"{root} - 1"),
    )


@statement(0.4, nests=False)
def search(w: Writer, scope: Scope) -> Node:
    """A loop that carries a pointer to the best element so far."""
    best, i, array = w.name("best"), w.name("i"), w.array(scope)
    return braces(
        f"double *{best} = &{w.place(scope)};",
        f"{each(i)} if (LESS(*{best} + {w.odd()}, {array}[{i}])) {best} = {array} + {i};",
        f"*{best} = sin(*{best} * {w.leaf(scope)});",
    )


@statement(0.3, nests=False)
def variadic(w: Writer, scope: Scope) -> Node:
    name, count = w.global_name("variadic"), w.random.randint(1, 10)
    w.define(
        f"double {name}(int count, ...)",
        "va_list list;",
        "va_start(list, count);",
        "double r = *va_arg(list, double *);",
        "while (count--) r = sin(r + va_arg(list, double));",
        "va_end(list);",
        "return r;",
    )
    values = ", ".join(w.leaf(scope) for _ in range(count))
    return Node(blend(w.place(scope), f"{name}({count}, {w.array(scope)}, {values})"))


@statement(0.3)
def chain(w: Writer, scope: Scope) -> Node:
    """Many early exits in a row, each of which would nest the rest."""
    label = w.name("out")
    parts: list[str | Node] = []
    for k in range(w.random.randint(14, 30)):
        leave = w.random.choice((*scope.jumps, *[f"goto {label};"] * 6))
        test = f"LESS({w.leaf(scope)}, -0.7713)" if w.chance(0.3) else f"n == {40 + k}"
        step = blend(w.place(scope), w.leaf(scope))
        parts += [Node(f"if ({test}) {{", step, leave, "}"), Node(blend(w.place(scope), w.odd()))]
        parts.append(braces(w.any_statement(scope)) if w.budget > 0 and w.chance(0.1) else "")
    return Node(braces(*parts), f"{label}:;")
