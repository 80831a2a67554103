"""Statements that make, copy, retype and free memory."""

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
    with_arrays,
)


@statement(0.4, nests=False)
def move_as_integer(w: Writer, scope: Scope) -> Node:
    bits = w.name("bits")
    load = f"memcpy(&{bits}, &{w.place(scope)}, sizeof {bits});"
    return braces(f"uint64_t {bits};", load, f"memcpy(&{w.place(scope)}, &{bits}, sizeof {bits});")


@statement(0.8, nests=False)
def memmove(w: Writer, scope: Scope) -> Node:
    target, source = w.array(scope), w.source(scope)
    to, start = w.random.randint(0, 2), w.random.randint(0, 2)
    size = f"(n - {max(to, start)}) * sizeof(double)"
    return Node(f"memmove({target} + {to}, {source} + {start}, {size});")


@statement(0.3, nests=False)
def memset(w: Writer, scope: Scope) -> Node:
    return Node(f"memset({w.array(scope)} + 1, 0, n / 2 * sizeof(double));")


@statement(1.2)
def local_array(w: Writer, scope: Scope) -> Node:
    v = w.name("v")
    copy = f"memcpy({v}, {w.array(scope)}, n * sizeof *{v});"
    declaration = f"double {v}[{w.random.choice(('n', 'CAPACITY'))}];"
    return braces(declaration, copy if w.chance(0.4) else w.fill(scope, v), w.using(scope, v))


@statement(0.8)
def heap(w: Writer, scope: Scope) -> Node:
    h = w.name("h")
    start = [f"double *{h} = malloc(n * sizeof *{h});", w.fill(scope, h)]
    if w.chance(0.3):
        start = [f"double *{h} = calloc(n, sizeof *{h});", w.fill(scope, h, start="1")]
    return braces(*start, w.using(scope, h, f"free({h});"), f"free({h});")


@statement(0.4)
def realloc(w: Writer, scope: Scope) -> Node:
    h, i = w.name("h"), w.name("i")
    grow = f"if (({i} & ({i} - 1)) == 0) {h} = realloc({h}, (2 * {i} + 1) * sizeof *{h});"
    push = f"{h}[{i}] = {w.bounded(at(scope, i), 1)};"
    rest = w.using(scope, h, f"free({h});")
    return braces(f"double *{h} = NULL;", each(i) + " {", grow, push, "}", rest, f"free({h});")


@statement(0.6)
def global_scratch(w: Writer, scope: Scope) -> Node:
    array = f"global{w.seed}"
    return Node(w.fill(scope, array) if w.chance(0.7) else "", w.using(scope, array))


@statement(0.3)
def workspace(w: Writer, scope: Scope) -> Node:
    """Active values pass through memory that the request marks constant."""
    if "x" not in scope.arrays + scope.read_only:
        return local_array(w, scope)
    return Node(w.fill(scope, "w", start="1"), w.using(scope, "w"))


@statement(1)
def chosen_pointer(w: Writer, scope: Scope) -> Node:
    p = w.name("p")
    choice = f"{w.condition(scope)} ? {w.array(scope)}"
    if scope.read_only and w.chance(0.6):
        line = f"const double *{p} = {choice} : {w.random.choice(scope.read_only)};"
        inner = replace(scope, read_only=(*scope.read_only, p), terms=(f"{p}[1]",))
        return braces(line, w.body(inner), w.consume(scope, p))
    return braces(f"double *{p} = {choice} : {w.array(scope)};", w.body(with_arrays(scope, p)))


@statement(0.6)
def index_table(w: Writer, scope: Scope) -> Node:
    """Indices live in memory that changes, so the reverse sweep cannot simply reload them."""
    table, i, k = w.name("table"), w.name("i"), w.name("k")
    return braces(
        f"int {table}[CAPACITY];",
        f"{each(i)} {table}[{i}] = ({i} * 3 + ({w.condition(at(scope, i))})) % n;",
        each(i) + " {",
        f"int {k} = {table}[{i}];",
        f"{table}[{k}] = ({table}[{k}] + {i}) % n;",
        f"{table}[{i}] = counter % n;",
        w.body(looping(scope, k, w.n)),
        "}",
    )


@statement(1)
def struct(w: Writer, scope: Scope) -> Node:
    r, i = w.name("r"), w.name("i")
    fields = [f"{r}[{k}].{field}" for k in (0, 1) for field in ("value", "pair[0]", "pair[1]")]
    weight = w.leaf(scope) if w.use_single else "0.5"
    pair = f"{{{w.leaf(scope)}, {w.odd()}}}"
    start = f"{{{w.index(scope)}, {weight}, {w.bounded(scope, 1)}, {w.array(scope)}, 1, {pair}}}"
    by_value = w.global_name("by_value")
    copy = w.random.choice(
        (f"{r}[1] = {r}[0];", f"memcpy({r} + 1, {r}, sizeof *{r});", f"{r}[1] = {by_value}(*{r});")
    )
    if by_value in copy:
        change = "r.pair[1] = 0.5 * r.value * r.array[r.index];"
        w.define(f"record {by_value}(record r)", change, "return r;")
    inner = replace(with_arrays(scope, f"{r}[1].array"), scalars=(*scope.scalars, *fields))
    value = f"sin({r}[{i}].value * {r}[{i}].weight + {r}[{i}].pair[{r}[{i}].flag & {i}])"
    use = blend(f"{r}[{i}].array[{r}[{i}].index]", value)
    return braces(f"record {r}[2] = {{{start}}};", copy, w.body(inner), f"{each(i, end='2')} {use}")


@statement(0.5)
def union(w: Writer, scope: Scope) -> Node:
    u, i, old = w.name("u"), w.name("i"), w.name("old")
    inner = at(scope, i)
    return braces(
        f"variant {u} = {{1, {{{w.leaf(scope)}}}}};",
        each(i) + " {",
        f"variant {old} = {u};",
        f"{u}.is_real = {w.condition(inner)};",
        f"if ({u}.is_real) {u}.as.real = {w.bounded(inner, 1)}; else {u}.as.whole = {i};",
        blend(w.place(inner), f"({old}.is_real ? {old}.as.real : 0.02 * {old}.as.whole)"),
        "}",
    )


@statement(0.4)
def linked_list(w: Writer, scope: Scope) -> Node:
    head, fresh, i = w.name("head"), w.name("fresh"), w.name("i")
    return braces(
        f"cell *{head} = NULL, *{fresh};",
        each(i) + " {",
        f"{fresh} = malloc(sizeof *{fresh});",
        f"*{fresh} = (cell){{{head}, {w.bounded(at(scope, i), 1)}}};",
        f"{head} = {fresh};",
        "}",
        f"while (({fresh} = {head})) {{",
        blend(w.place(scope), f"sin({head}->value * {w.leaf(scope)})"),
        f"{head} = {head}->next;",
        f"free({fresh});",
        "}",
    )


@statement(1)
def single_array(w: Writer, scope: Scope) -> Node:
    if not w.use_single:
        return local_array(w, scope)
    v, i = w.name("v"), w.name("i")
    u, total = w.name("u"), w.name("total")
    function = f"SINGLE({w.random.choice(('sin', 'cos', 'tanh', 'exp', 'erf', 'atan'))})"
    loops = (
        f"{each(i, '1')} {v}[{i}] *= 0.5f * {v}[{i} - 1];",
        f"{each(i)} {u}[{i}] = {function}(0.25f * {v}[{i}] * {u}[{i}]) / 2;",
        f"{each(i, '1', 'n - 1')} {v}[{i}] = 0.25f * ({u}[{i} - 1] + {u}[{i} + 1] + {v}[{i}]);",
        f"{each(i)} {total} += {u}[{i}] * {v}[n - 1 - {i}] / (8 * n);",
    )
    return braces(
        f"single {u}[CAPACITY], {v}[CAPACITY], {total} = 0;",
        w.fill(scope, u),
        w.fill(scope, v),
        *map(Node, w.random.choices(loops, k=3)),
        f"{v}[0] = {total};",
        w.consume(scope, v),
    )


@statement(0.6)
def small_struct(w: Writer, scope: Scope) -> Node:
    """Structs that travel in registers, and whose fields the calling convention packs."""
    kind, v, i = w.global_name("small"), w.name("v"), w.name("i")
    real = "single" if w.use_single else "double"
    fields = [f"{real} u;", f"{w.random.choice((real, 'double'))} v;"]
    fields += w.random.sample(
        ("int k;", "char c;", "short h[3];", "void *p;"), w.random.randint(0, 2)
    )
    w.random.shuffle(fields)
    w.helpers.append(Node(f"typedef struct {{ {' '.join(fields)} }} {kind};"))
    mix = "p.u = sin(p.u * q.v), p.v = 0.5 * (p.v + q.u);"
    w.define(f"{kind} {kind}_mix({kind} p, {kind} q)", mix, "return p;")
    inner = at(scope, i)
    shift = w.random.choice(
        (f"memmove({v} + 1, {v}, (n - 1) * sizeof *{v});", f"{v}[{w.index(scope)}] = {v}[1];")
    )
    return braces(
        f"{kind} {v}[{w.random.choice(('n', 'CAPACITY'))}];",
        f"{each(i)} {v}[{i}] = ({kind}){{.u = {w.leaf(inner)}, .v = {w.leaf(inner)}}};",
        Node(f"{each(i)} {v}[{i}] = {kind}_mix({v}[{w.index(inner)}], {v}[{i}]);"),
        Node(shift),
        f"{each(i)} {blend(w.place(inner), f'0.5 * {v}[{i}].u * {v}[{i}].v')}",
    )


@statement(0.6)
def pointer_table(w: Writer, scope: Scope) -> Node:
    """Pointers live in memory, and change places there."""
    table, i, old = w.name("table"), w.name("i"), w.name("old")
    inner = with_arrays(looping(scope, i, 3), f"{table}[0]", f"{table}[{i}]")
    return braces(
        f"double *{table}[] = {{{', '.join(w.array(scope) for _ in range(3))}}};",
        each(i, end="3") + " {",
        f"double *{old} = {table}[{i}];",
        f"{table}[{i}] = {table}[n % 3], {table}[n % 3] = {old};",
        w.body(inner),
        "}",
    )


@statement(0.5)
def pool(w: Writer, scope: Scope) -> Node:
    """One block of bytes is carved into integers, pointers and doubles."""
    block, order, links, v, i = (w.name(stem) for stem in ("block", "order", "links", "v", "i"))
    aligned = f"(double *)(((uintptr_t)({links} + n) + 31) & ~(uintptr_t)31)"
    return braces(
        f"char *{block} = malloc(24 * n + 32);",
        f"int *{order} = (int *){block};",
        f"double **{links} = (double **)({block} + 8 * n);",
        f"double *{v} = {w.random.choice((aligned, f'(double *)({links} + n)'))};",
        f"{each(i)} {order}[{i}] = {w.index(at(scope, i))}, {links}[{i}] = {v} + n - 1 - {i};",
        w.fill(scope, v),
        f"{each(i)} *{links}[{i}] = sin(*{links}[{order}[{i}]] * {v}[{i}]);",
        w.using(scope, v, f"free({block});"),
        f"free({block});",
    )


@statement(0.3)
def sort(w: Writer, scope: Scope) -> Node:
    """Each element is shifted by its own constant, so that none tie."""
    v, i = w.name("v"), w.name("i")
    return braces(
        f"double {v}[CAPACITY];",
        f"{each(i)} {v}[{i}] = 0.9 * {w.source(scope)}[{i}] + 0.1 * sin({i} + 1);",
        f"qsort({v}, n, sizeof *{v}, ascending);",
        w.consume(scope, v),
    )
