"""Scalar formulas whose gradients keep many values alive. Each takes inputs and constants."""

import itertools
import math
import operator
import random
from typing import Any

Value = Any  # one that is being traced, or a tensor of PyTorch's
Values = list[Value]
exp, log, sqrt, tanh = map(operator.methodcaller, ("exp", "log", "sqrt", "tanh"))


def dot(a: Values | list[float], b: Values) -> Value:
    terms = [x * y for x, y in zip(a, b, strict=True) if not isinstance(x, int) or x]
    return sum(terms[1:], terms[0])


def rows(values: Values, width: int) -> list[Values]:
    return [values[i : i + width] for i in range(0, len(values), width)]


def columns(matrix: list[Values]) -> list[Values]:
    return [list(column) for column in zip(*matrix, strict=True)]


def squared(matrix: list[Values]) -> Value:
    entries = list(itertools.chain(*matrix))
    return dot(entries, entries)


def cross(a: Values, b: Values) -> Values:
    return [a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)]


def collision(f: Values, seeds: Values, eddies: bool = False) -> Value:
    """The BGK collision of a lattice Boltzmann cell, with or without Smagorinsky's viscosity."""
    space = 2 if len(f) == 9 else 3
    links = [c for c in itertools.product((-1, 0, 1), repeat=space) if len(f) != 19 or 0 in c]
    by_length = {9: (4 / 9, 1 / 9, 1 / 36), 19: (1 / 3, 1 / 18, 1 / 36)}.get(
        len(f), (8 / 27, 2 / 27, 1 / 54, 1 / 216)
    )
    density = sum(f[1:], f[0])
    u = [dot([c[axis] for c in links], f) / density for axis in range(space)]
    rest = 1 - 1.5 * dot(u, u)
    excess = []
    for c, own in zip(links, f, strict=True):
        shape = rest + dot(c, u) * (3 + 4.5 * dot(c, u)) if any(c) else rest
        excess.append(own - by_length[sum(map(abs, c))] * density * shape)
    rate = 1.6
    if eddies:
        pairs = itertools.combinations_with_replacement(range(space), 2)
        stress = [dot([c[i] * c[j] for c in links], excess) for i, j in pairs]
        rate = 2 / (0.6 + sqrt(0.36 + 0.5 * sqrt(dot(stress, stress) + 1e-6) / density))
    return dot(seeds, [own - rate * e for own, e in zip(f, excess, strict=True)])


def element(displacements: Values, slopes: Values, mooney: bool = False) -> Value:
    """The neo-Hookean or Mooney-Rivlin energy at a point of a finite element."""
    f = [
        [0.02 * dot(u, s) + float(i == j) for j, s in enumerate(columns(rows(slopes, 3)))]
        for i, u in enumerate(columns(rows(displacements, 3)))
    ]
    cofactors = [cross(f[i - 2], f[i - 1]) for i in range(3)]
    volume = log(dot(f[0], cofactors[0]))
    energy = 0.5 * squared(f) - volume + 2 * volume * volume
    return energy + 0.3 * squared(cofactors) if mooney else energy


def harmonics(inputs: Values, seeds: Values) -> Value:
    """A colour from real spherical harmonics. The inputs are a direction, then the weights."""
    length = sqrt(dot(inputs[:3], inputs[:3]))
    x, y, z = (v / length for v in inputs[:3])
    degree = math.isqrt((len(inputs) - 3) // len(seeds)) - 1
    basis, cosine, sine = [], 1.0, 0.0
    for m in range(degree + 1):
        before, p = 0.0, float(math.prod(range(1, 2 * m, 2)))
        for n in range(m, degree + 1):
            scale = math.sqrt((2 * n + 1) * math.factorial(n - m) / math.factorial(n + m))
            basis += [scale * p * cosine, scale * p * sine] if m else [scale * p]
            before, p = p, ((2 * n + 1) * z * p - (n + m) * before) * (1 / (n - m + 1))
        cosine, sine = x * cosine - y * sine, x * sine + y * cosine
    return dot(seeds, [tanh(0.1 * dot(basis, w)) for w in rows(inputs[3:], len(basis))])


def attention(inputs: Values, seeds: Values) -> Value:
    """One query's attention: the query, then each key with its value."""
    query, *rest = rows(inputs, len(seeds))
    weights = [exp(dot(query, key) * len(query) ** -0.5) for key in rest[::2]]
    total = sum(weights[1:], weights[0])
    return dot(seeds, [dot(weights, column) / total for column in columns(rest[1::2])])


def attention_term(query: Values, entry: Values) -> Value:
    """What one key and its value add to the numerator of that, for a normalized query."""
    scale = 1 / sqrt(dot(query, query))
    return exp(dot([q * scale for q in query], entry[1:])) * entry[0]


def cluster(positions: Values, _: Values) -> Value:
    """The Lennard-Jones energy of a few atoms."""
    terms = []
    for a, b in itertools.combinations(rows(positions, 3), 2):
        d = [p - q for p, q in zip(a, b, strict=True)]
        near = 1 / (dot(d, d) + 1)
        sixth = near * near * near
        terms.append(sixth * (sixth - 1))
    return sum(terms[1:], terms[0])


def chain(joints: Values, point: Values) -> Value:
    """How far a point moves through a chain of rotations by quaternions."""
    at = point
    for w, *axis in rows(joints, 4):
        turn = [2 * t / (w * w + dot(axis, axis)) for t in cross(axis, at)]
        at = [p + w * t + c + 0.1 for p, t, c in zip(at, turn, cross(axis, turn), strict=True)]
    return dot(at, point)


def generated(x: Values, constants: Values, seed: int, steps: int) -> Value:
    """A random graph of products and sums."""
    choose = random.Random(seed)
    values, unused = [*x, *constants], set(range(len(x) + len(constants)))
    for _ in range(steps):
        picks = [max(0, len(values) - 1 - int(choose.expovariate(0.1))) for _ in range(2)]
        picks.append(choose.randrange(len(x)))
        a, b, c = (values[i] for i in picks)
        unused = (unused - set(picks)) | {len(values)}
        forms = [lambda a, b, c: 0.4 * (a * b + c), lambda a, b, c: (a - b) * c * 0.5]
        values.append(choose.choice(forms)(a, b, c))
    return sum((values[i] for i in sorted(unused)), 0.0)


def features(x: Values, constants: Values, count: int) -> Value:
    """A polynomial in one constant, whose coefficients are cheap functions of the inputs."""
    total = constants[0]
    for i in range(count):
        a, b = x[i % len(x)], x[(i * 7 + 1 + i // len(x)) % len(x)]
        total = total * constants[0] * 0.5 + (a * b + i / count)
    return total * total
