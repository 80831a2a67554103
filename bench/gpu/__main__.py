"""Compiles the corpus with and without rematerialization, prints the table, and checks it."""

import argparse
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from builds import Build, Usage, build
from corpus import KERNELS
from tracing import Kernel

TARGETS = ["cuda:sm_80", "cuda:sm_90", "hip:gfx906", "hip:gfx90a", "hip:gfx942", "hip:gfx1100"]


@dataclass
class Comparison:
    off: Build
    on: Build

    def improves(self, usage: Usage) -> bool:
        """It loses all its spills, or gains a step of occupancy with none added."""
        old = self.off.usage
        gains_step = usage.occupancy > old.occupancy and usage.spills <= old.spills
        return gains_step or bool(old.spills and not usage.spills)

    def is_limited(self) -> bool:
        return bool(self.off.usage.spills) or self.off.usage.occupancy < self.off.best_occupancy

    def fault(self) -> str | None:
        old, new = self.off.usage, self.on.usage
        if any(after > before for before, after in zip(old.kinds, new.kinds, strict=True)):
            return "it spills more"
        if new.occupancy < old.occupancy and not (old.spills and not new.spills):
            return "it loses occupancy"
        if new.spills == old.spills and new.occupancy == old.occupancy:
            return None if self.on.binary == self.off.binary else "it changed for nothing"
        return None

    def growth(self) -> int:
        """In percent."""
        return round(100 * self.on.instructions / self.off.instructions) - 100

    def cell(self) -> str:
        if self.on.binary == self.off.binary:
            return f"{self.off.usage}" + (" =" if self.is_limited() else "")
        capped = " or ".join(map(str, self.on.capped)) or "none"
        return f"{self.off.usage} → {self.on.usage}, {self.growth():+}%; {capped}"


def print_table(head: list[str], rows: list[list[str]]) -> None:
    for row in [head, ["---"] * len(head), *rows]:
        print(f"| {' | '.join(row)} |")
    print()


def summary(results: list[Comparison]) -> list[str]:
    limited = [r for r in results if r.is_limited()]
    improved = [r for r in limited if r.improves(r.on.usage)]
    by_cap = [r for r in limited if any(map(r.improves, r.on.capped))]
    growths = sorted(r.growth() for r in improved) or [0]
    spills = [sum(getattr(r, side).usage.spills for r in results) for side in ("off", "on")]
    counts = [len(limited), len(improved), len(by_cap)]
    added = f"{growths[len(growths) // 2]:+}%, {growths[-1]:+}%"
    return [*map(str, counts), f"{spills[0]} → {spills[1]}", added]


def faults_in(target: str, results: dict[str, Comparison]) -> list[str]:
    faults = [f"{name} on {target}: {r.fault()}" for name, r in results.items() if r.fault()]
    limited = [r for r in results.values() if r.is_limited()]
    if 2 * sum(r.improves(r.on.usage) for r in limited) < len(limited):
        faults.append(f"on {target}, fewer than half of the limited kernels improve")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cotan", default="cotan")
    parser.add_argument("--kernels", default="", help="a regular expression")
    parser.add_argument("--targets", default="", help="a regular expression")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder for the builds, which are then reused")
    options = parser.parse_args()
    kernels = [kernel for kernel in KERNELS if re.search(options.kernels, kernel.name)]
    targets = [target for target in TARGETS if re.search(options.targets, target)]
    if not kernels or not targets:
        parser.error("that leaves nothing to compile")
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:

        def compare(kernel: Kernel, target: str) -> Comparison:
            folder = Path(options.keep or scratch, target.partition(":")[2], kernel.name)
            return Comparison(
                *(build(options.cotan, kernel, target, m, folder / m) for m in ("off", "on"))
            )

        jobs = {t: {k.name: pool.submit(compare, k, t) for k in kernels} for t in targets}
        results = {t: {name: job.result() for name, job in jobs[t].items()} for t in targets}
    head = ["Target", "Limited", "Improved", "By a cap only", "Spills", "Added instructions"]
    print_table(head, [[t, *summary(list(results[t].values()))] for t in targets])
    rows = [[k.name, *(results[t][k.name].cell() for t in targets)] for k in kernels]
    print_table(["Kernel", *targets], rows)
    faults = [fault for t in targets for fault in faults_in(t, results[t])]
    print("\n".join(faults) or f"{len(kernels)} kernels on {len(targets)} targets, and no fault")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
