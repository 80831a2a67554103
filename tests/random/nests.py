"""Time steps and sums over data: the loops that are checkpointed, or reversed term by term.

Most have the shape that those transformations want, and the rest just miss it.
"""

from dataclasses import replace

from arithmetic import rows, stencil_sweep
from expressions import Scope
from writer import (
    SHORT,
    Node,
    Writer,
    at,
    blend,
    braces,
    confined,
    each,
    owning,
    statement,
    with_arrays,
)


@statement(1)
def time_steps(w: Writer, scope: Scope) -> Node:
    now, later, step, old = w.name("now"), w.name("later"), w.name("step"), w.name("old")
    inner = with_arrays(replace(scope, repeats=scope.repeats * 2 * w.n), now, later)
    swap = f"double *{old} = {now}; {now} = {later}; {later} = {old};"
    copy = f"memmove({now}, {later}, n * sizeof(double));"
    return braces(
        f"double *{now} = {w.array(scope)}, *{later} = {w.array(scope)};",
        each(step, end=w.random.choice(("n", "2 * n", "5"))) + " {",
        Node(stencil_sweep(w, inner, later, now)),
        w.body(inner) if w.chance(0.5) else "",
        swap if w.chance(0.7) else copy,
        "}",
    )


@statement(0.8)
def scratch_sum(w: Writer, scope: Scope) -> Node:
    """A sum whose terms all reuse one buffer."""
    v, i, j, total = w.name("v"), w.name("i"), w.name("j"), w.name("total")
    return braces(
        f"double {v}[CAPACITY], {total} = 0;",
        each(i) + " {",
        w.fill(at(scope, i), v),
        f"{each(j)} {total} += {v}[{j}] * {v}[{w.index(at(at(scope, i), j))}];",
        "}",
        blend(w.place(scope), f"sin({total} / (n * n))"),
    )


def clock(w: Writer, step: str, state: str) -> str:
    """The head of a loop of up to 5 n steps, whose number may depend on the state."""
    if w.chance(0.75):
        steps = w.random.choice(("n - 3", "n", "3 * n + 1", "5 * n", "17", "32"))
        return f"for ({step} = 0; {step} < {steps}; {step}++) {{"
    time = w.name("time")
    advance = f"{time} += 0.4 + 0.15 * sin({state}[1]), {step}++"
    return f"for (double {time} = 0; LESS({time}, n - 0.37); {advance}) {{"


def state_of(w: Writer, scope: Scope, name: str) -> tuple[str, str]:
    """Mostly a buffer of its own, and otherwise an array that others see."""
    if w.chance(0.8):
        return w.buffer(name)
    array = w.random.choice((w.array(scope), f"global{w.seed}"))
    extent = f" CHECKPOINT({name});" if w.chance(0.7) else ""
    return f"double *{name} = {array};{extent}", ""


@statement(0.2)
def simulation(w: Writer, scope: Scope) -> Node:
    first, second, now, later = (w.name(stem) for stem in ("first", "second", "now", "later"))
    step, old, mean, i = (w.name(stem) for stem in ("step", "old", "mean", "i"))
    declarations, frees = zip(state_of(w, scope, first), state_of(w, scope, second), strict=True)
    inner = replace(owning(scope, " ".join(frees)), repeats=scope.repeats * 5 * w.n)
    inner = confined(inner, (mean,), now, later) if w.chance(0.7) else with_arrays(inner, now)
    inner = replace(at(inner, f"({step} % n)"), jumps=("break;",) if w.chance(0.2) else ())
    advance = (
        f"double *{old} = {now}; {now} = {later}; {later} = {old};",
        f"memcpy({now}, {later}, n * sizeof(double));",
        f"{each(i)} {blend(f'{now}[{i}]', f'{later}[{i}]')}",
    )
    is_dense = w.n <= 3 * SHORT and scope.repeats == 1 and w.chance(0.25)
    return braces(
        *declarations,
        f"double *{now} = {first}, *{later} = {second}, {mean} = {w.leaf(scope)};",
        f"int {step} = 0;",
        w.fill(scope, now),
        w.fill(scope, later),
        clock(w, step, now),
        rows(w, inner) if is_dense else Node(stencil_sweep(w, inner, later, now)),
        w.body(inner) if w.chance(0.6) else "",
        Node(f"{each(i)} {mean} += 0.02 * ({later}[{i}] - {mean});") if w.chance(0.6) else "",
        Node(blend(w.place(at(scope, f"({step} % n)")), f"{now}[1]")) if w.chance(0.2) else "",
        w.random.choice(advance),
        "}",
        w.consume(scope, now),
        blend(w.place(scope), mean),
        *frees,
    )


@statement(0.2)
def sum_of_terms(w: Writer, scope: Scope, returns: bool = False) -> Node:
    """Each term works in a scratch buffer, which the terms share or each makes anew."""
    v, k, j, term, total, other = (w.name(s) for s in ("v", "k", "j", "term", "total", "other"))
    declaration, free = state_of(w, scope, v)
    is_shared = w.chance(0.6)
    is_stale = is_shared and w.chance(0.25)  # a term reads what the one before it left
    count, i = w.random.choice((("n", k), ("n", k), ("3 * n + 1", f"({k} % n)")))
    inner = replace(at(owning(scope, free), i), repeats=scope.repeats * 3 * w.n)
    if is_shared and w.chance(0.3):
        inner = replace(inner, jumps=("break;", "continue;"))
    if w.chance(0.1):
        inner = replace(inner, terms=(f"sin({total})",))
    start, end = w.random.choice((("1", "n"), ("0", "n - 1"), (i, "n"))) if is_stale else ("0", "n")
    own = confined(inner, (term,), v)
    work = (
        f"double {term} = {w.leaf(inner)};",
        w.fill(own if is_stale else inner, v, start, end),
        w.body(own) if w.chance(0.6) else "",
        f"{each(j)} {term} += {v}[{j}] * {w.leaf(at(inner, j))} / n;",
        Node(f"if ({w.condition(own)}) {total} = {w.leaf(own)};") if w.chance(0.1) else "",
        f"if ({w.condition(own)})" if w.chance(0.15) else "",
        f"{total} {w.random.choice(('+=', '+=', '-='))} {w.random.choice(('', 'sin'))}({term});",
        Node(f"{other} {w.random.choice(('+=', '+=', '='))} {w.bounded(own, 1)} / n;")
        if w.chance(0.3)
        else "",
    )
    head = each(k, end=count) + " {"
    loop: tuple[str | Node, ...]
    if is_shared:
        is_read_later = w.chance(0.2)
        before = w.fill(scope, v) if is_stale or is_read_later else ""
        loop = (
            declaration,
            before,
            head,
            *work,
            "}",
            w.consume(scope, v) if is_read_later else "",
            free,
        )
    else:
        loop = (head, declaration, *work, free, "}")
    linear = f"({total} + {other}) / (9 * n)"
    result = w.random.choice((linear, linear, f"sin({total} / n) * cos({other})"))
    end = w.give(result) if returns else blend(w.place(scope), result)
    return braces(f"double {total} = 0, {other} = 0;", *loop, end)


@statement(0.8, nests=False)
def long_run(w: Writer, scope: Scope) -> Node:
    """Thousands of iterations with no loop inside: a sum, or the steps of a few scalars."""
    if scope.repeats > 1:
        return Node(stencil_sweep(w, scope, w.array(scope), w.array(scope)))
    k, u, v, total = (w.name(stem) for stem in ("k", "u", "v", "total"))
    inner = replace(at(scope, f"({k} % n)"), terms=(u, v))
    smooth = f"{w.random.choice(('sin', 'tanh'))}({w.leaf(inner)} * {w.leaf(inner)})"
    step = f"{u} += 0.01 * ({smooth} - {u}), {v} += 0.02 * ({u} - {v});"
    count = w.random.choice(("1024", "1025", "2500", "1000 + 40 * n"))
    return braces(
        f"double {u} = {w.leaf(scope)}, {v} = {w.leaf(scope)}, {total} = 0;",
        each(k, end=count) + " {",
        Node(step) if w.chance(0.6) else "",
        Node(f"if ({k} % 700 == 699) {total} = {w.leaf(inner)};") if w.chance(0.15) else "",
        Node(f"{total} += {smooth} * {w.leaf(inner)};"),
        Node(blend(w.place(inner), v)) if w.chance(0.2) else "",
        Node(f"if (LESS(300, {total})) break;") if w.chance(0.3) else "",
        "}",
        blend(w.place(scope), f"sin({u} * {v} + {total} / 2000)"),
    )
