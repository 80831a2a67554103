"""Decides from the harness's output whether one program's derivatives are right.

Tolerances are relative to the largest number in a vector, or absolute below 1.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

Vector = Sequence[float]
Record = Mapping[str, Vector]  # what one build printed about one program


@dataclass(frozen=True)
class Tolerance:
    rounding: float  # between two ways to compute the same thing
    differences: float  # against finite differences
    margin: float  # a comparison this close may go the other way in the reference


DOUBLE = Tolerance(rounding=1e-10, differences=1e-6, margin=0)
SINGLE = Tolerance(rounding=1e-4, differences=1e-3, margin=1e-5)
FUSES = re.compile("-march=|-mfma")  # such a build may round the plain results otherwise


def parse(output: str) -> dict[int, dict[str, list[float]]]:
    records: dict[int, dict[str, list[float]]] = defaultdict(dict)
    for line in output.splitlines():
        seed, name, *numbers = line.split()
        records[int(seed)].setdefault(name, []).extend(map(float, numbers))
    return records


def mismatch(got: Vector, want: Vector, tolerance: float) -> str | None:
    """Describes the first difference. NaN and infinity never match."""
    allowed = tolerance * max(1, *map(abs, want))
    for i, (a, b) in enumerate(zip(got, want, strict=True)):
        if not (math.isfinite(b) and abs(a - b) <= allowed):
            return f"element {i} is {a!r}, not {b!r}"
    return None


def distance(got: Vector, want: Vector) -> float:
    return max(abs(a - b) for a, b in zip(got, want, strict=True)) / max(1, *map(abs, want))


def with_differences(reference: Record, build: Record) -> Record:
    """For second derivatives, the build itself takes finite differences of the first."""
    return build if "fine" in build else reference


def why_no_differences(reference: Record, build: Record, tolerance: Tolerance) -> str | None:
    """Why finite differences cannot judge this program. Derivatives play no part in that."""
    if "fine" not in reference or reference["margin"][0] < tolerance.margin:
        return "next to a kink"
    own = with_differences(reference, build)
    unsettled = mismatch(own["coarse"], own["fine"], tolerance.differences / 10)
    drift = mismatch(build["plain"][:-2], reference["plain"][:-2], tolerance.differences / 100)
    return "ill-conditioned" if unsettled or drift else None


def dot_product_mismatch(build: Record, tolerance: float) -> str | None:
    forward = [w * t for w, t in zip(build["weight"], build["tangent"], strict=True)]
    reverse = [g * d for g, d in zip(build["gradient"], build["direction"], strict=True)]
    size = max(1, sum(map(abs, forward + reverse)))
    if math.isfinite(size) and abs(sum(forward) - sum(reverse)) <= tolerance * size:
        return None
    return f"reverse gives {sum(reverse)!r}, forward {sum(forward)!r}"


def checks(
    reference: Record, builds: Mapping[str, Record], tolerance: Tolerance
) -> Iterator[tuple[str, str | None]]:
    """Each check's name, and what it found wrong."""
    first_name, first = next(iter(builds.items()))
    smooth = why_no_differences(reference, first, tolerance) is None
    if tolerance is DOUBLE and not FUSES.search(first_name):
        yield "plain call against clang", mismatch(first["plain"], reference["plain"], 0)
    want = with_differences(reference, first)["fine"] if smooth else None
    for name, build in builds.items():
        if not FUSES.search(name + first_name):
            yield (
                f"{name}: plain call against {first_name}",
                mismatch(build["plain"], first["plain"], 0),
            )
        if "gradient" not in build:
            continue
        for mode in ("forward", "reverse"):
            yield f"{name}: effects of {mode} mode", mismatch(build[mode], build["plain"], 0)
        yield f"{name}: dot product", dot_product_mismatch(build, tolerance.rounding)
        # Where the function magnifies its own rounding, the builds are at different points.
        drift = distance(build["plain"][:-2], first["plain"][:-2])
        if want and drift <= tolerance.differences / 100:
            found = mismatch(build["tangent"], want, tolerance.differences)
            yield f"{name}: forward mode against finite differences", found
        for vector in ("tangent", "gradient"):
            found = mismatch(build[vector], first[vector], max(tolerance.rounding, 100 * drift))
            yield f"{name}: {vector} against {first_name}", found
