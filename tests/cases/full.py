"""Runs every program of this folder at three levels, and under valgrind at -O2.

It also compares the processor time of each build with that of plain clang, which links the same
program with its requests left unresolved.
"""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

CASES = Path(__file__).resolve().parent
LEVELS = ("-O0", "-O2", "-O3 -march=native")
INCLUDES = (f"-I{CASES.parent / 'support'}", "-I/usr/include/eigen3")
UNRESOLVED = ("-fuse-ld=lld", "-Wl,--unresolved-symbols=ignore-all")
VALGRIND = ("valgrind", "-q", "--error-exitcode=9", "--leak-check=full")
MOST_TIMES, SPARE_SECONDS = 5, 1


class Failure(Exception):
    pass


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(what: str, *command: str | Path) -> float:
    """Gives the processor time that the command took."""
    before = children_seconds()
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        lines = (done.stdout + done.stderr).splitlines()[:12]
        raise Failure("\n    ".join([f"{what} ended with status {done.returncode}", *lines]))
    return children_seconds() - before


def check(source: Path, level: str, build: Path) -> str:
    """Describes the build times, or raises a Failure."""
    llvm = Path(json.loads((build / "test-settings.json").read_text())["llvm"])
    command, clang = ("cc", "clang") if source.suffix == ".c" else ("c++", "clang++")
    with tempfile.TemporaryDirectory(prefix="cotan-cases-") as folder:
        program = Path(folder) / source.stem
        arguments = (*level.split(), *INCLUDES, source, "-o", program, "-lm")
        plain = run(clang, llvm / "bin" / clang, *arguments, *UNRESOLVED)
        own = run("the build", build / "bin/cotan", command, *arguments)
        run("the program", program)
        if level == "-O2":
            run("valgrind", *VALGRIND, program)
    times = f"built in {own:.2f} s, by clang in {plain:.2f} s"
    if own > MOST_TIMES * plain + SPARE_SECONDS:
        raise Failure(f"too slow: {times}")
    return times


def outcomes(sources: list[Path], build: Path) -> Iterator[bool]:
    for source in sources:
        for level in LEVELS:
            try:
                print(f"passed {source.name} {level}: {check(source, level, build)}", flush=True)
                yield True
            except Failure as failure:
                print(f"FAILED {source.name} {level}: {failure}", flush=True)
                yield False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=CASES.parent.parent / "build")
    parser.add_argument("sources", type=Path, nargs="*", help="all programs by default")
    args = parser.parse_args()
    if not (args.build / "bin/cotan").exists():
        parser.error(f"there is no cotan in '{args.build}'; run make first")
    if not shutil.which("valgrind"):
        parser.error("valgrind is not installed")
    sources = args.sources or sorted([*CASES.glob("*.c"), *CASES.glob("*.cpp")])
    results = list(outcomes(sources, args.build))
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
