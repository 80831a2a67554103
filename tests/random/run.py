"""Differentiates random C programs, and checks the results.

Forward mode is checked against finite differences from plain clang, reverse mode against forward
mode, each build against the others, and the effects of each request against a plain call.
Programs are compiled in batches, and a batch that does not compile is halved until the fault has a
seed. NAME=VALUE among a build's flags sets a variable for the compiler and for the program.
To look into one: run.py --seed SEED --reduce --write FILE.c
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import judge
from programs import FEATURES, Program, generate, source

HARNESS = (Path(__file__).parent / "Inputs/harness.h").read_text()
# LLVM's code generator would take half of the time, and it is not under test.
QUICKLY = "-flto -Wl,--lto-CGO0"
BUILDS = (
    f"-O0 --cotan-strict --cotan-save-everything {QUICKLY}",
    f"-O3 -march=native -fno-unroll-loops {QUICKLY}",
)
AGAIN = ("COTAN_TAPE_BUDGET=1K",)
COMPILE_SECONDS = 300
MOST_SKIPS = 0.02
CRASHED = re.compile(r"Stack dump|PLEASE submit|due to signal|Assertion|Sanitizer|internal error")
SETTING = re.compile(r"[A-Z_]+=")
FAILURES = ("wrong result", "crash", "refusal")


@dataclass(frozen=True)
class Outcome:
    seed: int
    kind: str  # "passed", "skipped" (by finite differences alone), or one of FAILURES
    detail: str = ""


class BuildError(Exception):
    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(detail)
        self.kind = kind


def split_settings(text: str) -> tuple[dict[str, str], list[str]]:
    """The environment with the NAME=VALUE words of `text`, and the other words."""
    words = shlex.split(text)
    settings = dict(word.split("=", 1) for word in words if SETTING.match(word))
    return {**os.environ, **settings}, [word for word in words if not SETTING.match(word)]


def build(compiler: str, flags: str, file: Path) -> None:
    environment, words = split_settings(f"{compiler} -w {flags}")
    command = [*words, str(file), "-o", str(file.with_suffix("")), "-lm"]
    try:
        done = subprocess.run(
            command,
            env=environment,
            capture_output=True,
            text=True,
            timeout=COMPILE_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise BuildError("crash", f"{flags}: the compiler did not finish") from None
    if done.returncode != 0:
        kind = "refusal" if done.returncode == 1 and not CRASHED.search(done.stderr) else "crash"
        lines = [line for line in done.stderr.splitlines() if "warning:" not in line]
        raise BuildError(kind, f"{flags}: " + "\n    ".join(lines[:6]))


def run(settings: str, file: Path) -> dict[int, dict[str, list[float]]]:
    done = subprocess.run(
        [file.with_suffix("")],
        env=split_settings(settings)[0],
        stdout=subprocess.PIPE,
        text=True,
        errors="replace",
        check=False,
    )
    return judge.parse(done.stdout)


def verdict(program: Program, reference: judge.Record, builds: dict[str, judge.Record]) -> Outcome:
    for name, record in {"reference": reference, **builds}.items():
        if record.get("status") != [0]:
            where = f"{name}: status {record.get('status')} after printing {', '.join(record)}"
            return Outcome(program.seed, "crash", where)
    tolerance = judge.SINGLE if program.uses_single else judge.DOUBLE
    for check, found in judge.checks(reference, builds, tolerance):
        if found:
            return Outcome(program.seed, "wrong result", f"{check}: {found}")
    reason = judge.why_no_differences(reference, next(iter(builds.values())), tolerance)
    return Outcome(program.seed, "skipped", reason) if reason else Outcome(program.seed, "passed")


def try_together(programs: Sequence[Program], options: argparse.Namespace) -> list[Outcome]:
    with tempfile.TemporaryDirectory(prefix="cotan-random-") as folder:
        file = Path(folder) / "programs.c"
        file.write_text(source(programs, HARNESS))
        runs = {}
        for flags in options.build:
            build(options.cc, flags, file)
            for settings in (flags, *(f"{flags} {more}" for more in options.again)):
                runs[settings] = run(settings, file)
        build(options.reference_cc, "-DREFERENCE", file)
        reference = run("", file)
    return [
        verdict(p, reference[p.seed], {name: records[p.seed] for name, records in runs.items()})
        for p in programs
    ]


def outcomes(programs: Sequence[Program], options: argparse.Namespace) -> Iterator[Outcome]:
    try:
        yield from try_together(programs, options)
    except BuildError as error:
        explained, middle = False, len(programs) // 2
        for half in (programs[:middle], programs[middle:]) if middle else ():
            for outcome in outcomes(half, options):
                explained |= outcome.kind == error.kind
                yield outcome
        if not explained:
            together = f"only in a batch up to seed {programs[-1].seed}: " if middle else ""
            yield Outcome(programs[0].seed, error.kind, f"{together}{error}")


def reduce(program: Program, options: argparse.Namespace) -> Program:
    """Leaves out statements, outermost first, for as long as the same kind of failure stays."""
    kind = next(outcomes([program], options)).kind
    shrinking = kind in FAILURES
    while shrinking:
        shrinking = False
        for node in program.root.descendants():
            smaller = replace(program, omitted=program.omitted | {node})
            if smaller.text() != program.text() and next(outcomes([smaller], options)).kind == kind:
                program, shrinking = smaller, True
    return program


def run_one(options: argparse.Namespace) -> int:
    program = generate(options.seed, options.size, frozenset(options.without))
    if options.reduce:
        program = reduce(program, options)
    options.write.write_text(source([program], HARNESS))
    outcome = next(outcomes([program], options))
    print(f"seed {outcome.seed}: {outcome.kind} {outcome.detail}")
    return int(outcome.kind in FAILURES)


def run_many(options: argparse.Namespace) -> int:
    seeds = range(options.seed, options.seed + options.count)
    batch = min(options.batch, -(-options.count // options.jobs))
    found: list[Outcome] = []

    def run_batch(start: int) -> None:
        without = frozenset(options.without)
        if sum(o.kind in FAILURES for o in found) >= options.max_failures:
            return
        programs = [generate(seed, options.size, without) for seed in seeds[start : start + batch]]
        for outcome in outcomes(programs, options):
            found.append(outcome)
            if outcome.kind in FAILURES:
                print(f"seed {outcome.seed}: {outcome.kind}: {outcome.detail}", flush=True)
                if sum(o.kind in FAILURES for o in found) >= options.max_failures:
                    return

    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(run_batch, range(0, options.count, batch)))
    return summarize(found)


def summarize(found: Sequence[Outcome]) -> int:
    kinds = Counter(o.kind for o in found)
    print(f"{len(found)} programs: " + ", ".join(f"{k} {kinds[k]}" for k in ("passed", *FAILURES)))
    for reason, count in Counter(o.detail for o in found if o.kind == "skipped").items():
        print(f"{count} passed without finite differences: {reason}")
    too_many_skips = kinds["skipped"] > 1 + MOST_SKIPS * len(found)
    if too_many_skips:
        print("too many programs went without finite differences")
    return int(too_many_skips or any(kinds[k] for k in FAILURES))


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seed", type=positive, default=1, help="the first program's seed")
    add("--count", type=positive, default=100, help="how many programs")
    add("--jobs", type=positive, default=1, help="batches at a time")
    add("--batch", type=positive, default=20, help="programs in one C file")
    add("--size", type=positive, default=7, help="about how many statements a program has")
    add("--without", nargs="+", default=[], choices=FEATURES, help="features to leave out")
    add("--cc", default="cotan cc", help="the compiler under test")
    add("--reference-cc", default="clang-22" if shutil.which("clang-22") else "clang")
    add("--build", action="append", help=f"one build's flags, as --build=-O2; default {BUILDS}")
    add("--again", action="append", help=f"run each build again with NAME=VALUE; default {AGAIN}")
    add("--plain", action="store_true", help="ask for no derivatives, to test the programs alone")
    add("--max-failures", type=positive, default=10, help="stop after this many")
    add("--write", type=Path, metavar="FILE", help="write the program of --seed, and check it")
    add("--reduce", action="store_true", help="with --write, shrink a failing program first")
    options = parser.parse_args()
    if options.reduce and not options.write:
        parser.error("--reduce needs --write")
    for compiler in (options.cc, options.reference_cc):
        if not compiler.strip() or not shutil.which(shlex.split(compiler)[0]):
            parser.error(f"cannot find the compiler '{compiler}'")
    if options.plain:
        options.build = [f"{flags} -DPLAIN" for flags in options.build or ("-O0", "-O3")]
    options.build = options.build or BUILDS
    options.again = options.again or AGAIN
    return options


if __name__ == "__main__":
    chosen = parse_options()
    sys.exit(run_one(chosen) if chosen.write else run_many(chosen))
