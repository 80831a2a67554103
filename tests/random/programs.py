"""Random C programs, as trees of statements. A seed always gives the same program.

Each method marked @statement writes one kind of statement. A statement declares, initializes and
frees all that it adds to the scope, so any of them can be left out: that is all the reducer does.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from expressions import Expressions, Scope

CAPACITY = 8  # as in harness.h
MAX_DEPTH = 4
MAX_REPEATS = 200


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


Rule = Callable[["Writer", Scope], Node]
STATEMENTS: dict[str, tuple[Rule, float, bool]] = {}


def statement(weight: float, nests: bool = True) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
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


def looping(scope: Scope, index: str, trips: int = CAPACITY) -> Scope:
    jumps = (*scope.jumps, "break;", "continue;")
    return replace(at(scope, index), jumps=jumps, repeats=scope.repeats * trips)


def with_arrays(scope: Scope, *arrays: str) -> Scope:
    return replace(scope, arrays=scope.arrays + 2 * arrays)


def owning(scope: Scope, cleanup: str) -> Scope:
    """Inside, the only way out is a return, which cleans up."""
    return replace(scope, jumps=(), cleanup=f"{cleanup} {scope.cleanup}")


class Writer(Expressions):
    def __init__(self, seed: int, size: int, without: frozenset[str]) -> None:
        random = Random(seed)
        super().__init__(random, random.random() < 0.12 and "single" not in without)
        self.seed, self.budget, self.without = seed, size, without
        self.helpers: list[Node] = []
        self.names = 0

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def global_name(self, stem: str) -> str:
        return self.name(f"{stem}{self.seed}_")

    def array(self, scope: Scope) -> str:
        return self.random.choice(scope.arrays)

    def any_statement(self, scope: Scope) -> Node:
        self.budget -= 1
        may_nest = self.budget > 0 and scope.depth < MAX_DEPTH and scope.repeats < MAX_REPEATS
        rules = [
            (rule, weight)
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
        return Node(f"if ({test}) {{", value, scope.cleanup, "return last_result = early;", "}")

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
        """Defines a function of (p, q, a, n, level), and returns its name."""
        name = self.global_name("helper")
        repeats = scope.repeats * (7 if recursive else 1)
        inner = Scope(("a",), ("p", "q"), depth=scope.depth + 1, repeats=repeats)
        parts = [self.body(inner)]
        for _ in range(self.random.randint(1, 2) if recursive else 0):
            again = f"{name}(q, p, {self.bounded(inner, 1)}, n, level - 1)"
            use = blend(self.place(inner), "r")
            parts.append(Node("if (level > 0) {", f"double r = {again};", use, "}"))
        attribute = "NOINLINE " if self.chance(0.7) else ""
        head = f"static {attribute}double {name}(double *p, double *q, double a, int n, int level)"
        self.helpers.append(Node(head + " {", *parts, f"return {self.bounded(inner)};", "}"))
        return name

    def call_of(self, scope: Scope, callee: str) -> Node:
        r = self.name("r")
        scalar = self.odd() if self.chance(0.2) else self.bounded(scope, 1)
        arguments = f"{self.array(scope)}, {self.array(scope)}, {scalar}, n, n % 2 + 1"
        return braces(f"double {r} = {callee}({arguments});", blend(self.place(scope), r))

    def program(self) -> Program:
        scope = Scope(("a", "s", "t"), ("x", "y"), read_only=("c",))
        body = []
        while self.budget > 0:
            body.append(self.any_statement(scope))
        for nest in (simulation, sum_of_terms):
            if self.chance(0.2) and nest.__name__ not in self.without:
                self.budget = 2
                body.insert(self.random.randint(0, len(body)), nest(self, scope))
        n = self.random.randint(3, CAPACITY)
        overlaps = "overlap" not in self.without and self.chance(0.25)
        y_offset = self.random.randint(0, 2) if overlaps else CAPACITY
        signature = "double *x, double *y, const double *c, double *w, double a, int n"
        root = Node(
            f"static double global{self.seed}[CAPACITY];",
            *(part for helper in self.helpers for part in helper.parts),
            f"static double f{self.seed}({signature}) {{",
            "double s = x[0], t = a * y[1];",
            *body,
            "return last_result = a + s * t + t - x[1] * s;",
            "}",
            f"PROGRAM({self.seed}, {n}, {y_offset})",
        )
        return Program(self.seed, root, self.use_single)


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


@statement(0.4, nests=False)
def move_as_integer(w: Writer, scope: Scope) -> Node:
    bits = w.name("bits")
    load = f"memcpy(&{bits}, &{w.place(scope)}, sizeof {bits});"
    return braces(f"uint64_t {bits};", load, f"memcpy(&{w.place(scope)}, &{bits}, sizeof {bits});")


@statement(0.8, nests=False)
def memmove(w: Writer, scope: Scope) -> Node:
    target, source = w.array(scope), w.random.choice(scope.arrays + scope.read_only)
    to, start = w.random.randint(0, 2), w.random.randint(0, 2)
    size = f"(n - {max(to, start)}) * sizeof(double)"
    return Node(f"memmove({target} + {to}, {source} + {start}, {size});")


@statement(0.3, nests=False)
def memset(w: Writer, scope: Scope) -> Node:
    return Node(f"memset({w.array(scope)} + 1, 0, n / 2 * sizeof(double));")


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
    loops = f"{each(i)} {each(j, end=w.random.choice((i, 'n')))}"
    return Node(f"{loops} {add}", f"{each(i)} {array}[{i}] = atan({array}[{i}]);")


def stencil_sweep(w: Writer, scope: Scope, target: str, source: str) -> str:
    i = w.name("i")
    around = replace(at(scope, i), terms=tuple(f"{source}[{i}{d}]" for d in (" - 1", "", " + 1")))
    value = f"0.3 * ({around.terms[0]} + {around.terms[2]}) + 0.4 * {w.bounded(around, 1)}"
    return f"{each(i, '1', 'n - 1')} {target}[{i}] = {value};"


@statement(1, nests=False)
def stencil(w: Writer, scope: Scope) -> Node:
    return Node(stencil_sweep(w, scope, w.array(scope), w.array(scope)))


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
    return Node(head + " {", w.body(looping(scope, i)), "}")


@statement(1.5)
def while_loop(w: Writer, scope: Scope) -> Node:
    i = w.name("i")
    test = f"{i} < n - 1 && ({i} < 1 || {w.condition(scope)})"
    head, tail = w.random.choice(((f"while ({test}) {{", "}"), ("do {", f"}} while ({test});")))
    return braces(f"int {i} = -1;", head, f"{i}++;", w.body(looping(scope, i)), tail)


@statement(0.4)
def pointer_loop(w: Writer, scope: Scope) -> Node:
    p, array = w.name("p"), w.array(scope)
    inner = replace(looping(scope, "0"), indices=scope.indices, terms=(f"(*{p})",))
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
    if "x" not in scope.arrays:
        return assign(w, scope)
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


@statement(1)
def time_steps(w: Writer, scope: Scope) -> Node:
    now, later, step, old = w.name("now"), w.name("later"), w.name("step"), w.name("old")
    inner = with_arrays(replace(scope, repeats=scope.repeats * 2 * CAPACITY), now, later)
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


def buffer(w: Writer, name: str) -> tuple[str, str]:
    """The declaration of an array on the stack or the heap, and what frees it."""
    if w.chance(0.5):
        return f"double {name}[{w.random.choice(('n', 'CAPACITY'))}];", ""
    return f"double *{name} = malloc(n * sizeof *{name});", f"free({name});"


def confined(scope: Scope, scalars: tuple[str, ...], *arrays: str) -> Scope:
    """Inside, the arrays from outside are only read."""
    read_only = scope.read_only + scope.arrays
    return replace(scope, scalars=scalars, arrays=arrays, read_only=read_only)


@statement(0.2)
def simulation(w: Writer, scope: Scope) -> Node:
    """Many time steps on a state of its own, as checkpointing wants them."""
    first, second, now, later = (w.name(stem) for stem in ("first", "second", "now", "later"))
    step, old, mean, i = (w.name(stem) for stem in ("step", "old", "mean", "i"))
    declarations, frees = zip(buffer(w, first), buffer(w, second), strict=True)
    inner = replace(owning(scope, " ".join(frees)), repeats=scope.repeats * 5 * CAPACITY)
    inner = confined(inner, (mean,), now, later) if w.chance(0.7) else with_arrays(inner, now)
    advance = (
        f"double *{old} = {now}; {now} = {later}; {later} = {old};",
        f"memcpy({now}, {later}, n * sizeof(double));",
        f"{each(i)} {blend(f'{now}[{i}]', f'{later}[{i}]')}",
    )
    steps = w.random.choice(("n - 3", "n", "3 * n + 1", "5 * n", "17", "32"))
    return braces(
        *declarations,
        f"double *{now} = {first}, *{later} = {second}, {mean} = {w.leaf(scope)};",
        w.fill(scope, now),
        w.fill(scope, later),
        each(step, end=steps) + " {",
        Node(stencil_sweep(w, inner, later, now)),
        w.body(at(inner, f"({step} % n)")) if w.chance(0.6) else "",
        Node(f"{each(i)} {mean} += 0.02 * ({later}[{i}] - {mean});") if w.chance(0.6) else "",
        w.random.choice(advance),
        "}",
        w.consume(scope, now),
        blend(w.place(scope), mean),
        *frees,
    )


@statement(0.2)
def sum_of_terms(w: Writer, scope: Scope) -> Node:
    """Each term works in a scratch buffer, which the terms share or each makes anew."""
    v, i, j, term, total = (w.name(stem) for stem in ("v", "i", "j", "term", "total"))
    declaration, free = buffer(w, v)
    inner = replace(at(owning(scope, free), i), repeats=scope.repeats * CAPACITY)
    work = (
        f"double {term} = {w.leaf(inner)};",
        w.fill(inner, v),
        w.body(confined(inner, (term,), v)) if w.chance(0.6) else "",
        f"{each(j)} {term} += 0.1 * {v}[{j}] * {w.leaf(at(inner, j))};",
        f"{total} {w.random.choice(('+=', '+=', '-='))} {w.random.choice(('', 'sin'))}({term});",
    )
    if w.chance(0.6):
        loop = (declaration, each(i) + " {", *work, "}", free)
    else:
        loop = (each(i) + " {", declaration, *work, free, "}")
    result = w.random.choice((f"{total} / (3 * n)", f"sin({total} / n)"))
    return braces(f"double {total} = 0;", *loop, blend(w.place(scope), result))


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
        w.body(looping(scope, k)),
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
        w.helpers.append(
            Node(f"static NOINLINE record {by_value}(record r) {{", change, "return r;", "}")
        )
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
        blend(w.place(inner), f"({old}.is_real ? {old}.as.real : 0.1 * {old}.as.whole)"),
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
        return for_loop(w, scope)
    v, i = w.name("v"), w.name("i")
    product = f"{each(i, '1')} {v}[{i}] *= 0.5f * {v}[{i} - 1];"
    return braces(f"single {v}[CAPACITY];", w.fill(scope, v), product, w.consume(scope, v))


FEATURES = sorted({*STATEMENTS, "exit", "overlap", "single"} - {"assign"})


def generate(seed: int, size: int, without: frozenset[str]) -> Program:
    return Writer(seed, size, without).program()


def source(programs: Sequence[Program], harness: str) -> str:
    """One C file that runs all the programs."""
    table = "".join(f"&program{p.seed}, " for p in programs)
    main = f"int main(void) {{ return run_all((const program *[]){{{table}NULL}}); }}\n"
    return "\n".join([harness, *(p.text() for p in programs), main])
