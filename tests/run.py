"""Runs the lit tests and the cmocka programs, and ends with one line that counts them all."""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

TESTS = Path(__file__).resolve().parent
LIT_OUTCOMES = {"PASS": "passed", "XFAIL": "skipped", "UNSUPPORTED": "skipped"}
Results = Iterator[tuple[str, str]]  # (outcome, name)


def run_lit(build: Path, paths: list[str]) -> Results:
    llvm = json.loads((build / "test-settings.json").read_text())["llvm"]
    lit = shutil.which("lit", path=f"{llvm}/bin") or "lit"
    report = build / "lit-report.json"
    report.unlink(missing_ok=True)
    options = ["-sv", "--no-progress-bar", f"-Dbuild={build}", "-o", report]
    subprocess.run([lit, *options, *paths], check=False)
    if not report.exists():
        yield "failed", "lit"
        return
    for test in json.loads(report.read_text())["tests"]:
        yield LIT_OUTCOMES.get(test["code"], "failed"), test["name"].removeprefix("cotan :: ")


def run_unit(program: Path) -> Results:
    environment = {**os.environ, "CMOCKA_MESSAGE_OUTPUT": "TAP"}
    done = subprocess.run([program], env=environment, capture_output=True, text=True, check=False)
    cases = [line for line in done.stdout.splitlines() if line.startswith(("ok ", "not ok "))]
    for line in cases:
        outcome = "skipped" if "# SKIP" in line else "passed" if line.startswith("ok") else "failed"
        yield outcome, f"unit/{program.name}: {line.split()[-1]}"
    if done.returncode or not cases:
        print(done.stdout + done.stderr)
        if not any(line.startswith("not ok") for line in cases):
            yield "failed", f"unit/{program.name}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=TESTS.parent / "build")
    parser.add_argument("paths", nargs="*", help="lit tests or folders; everything by default")
    args = parser.parse_args()
    build = args.build.resolve()

    results = list(run_lit(build, args.paths or [str(TESTS)]))
    if not args.paths:
        for source in sorted(TESTS.glob("unit/*.c")):
            results += run_unit(build / "unit" / source.stem)
    for outcome, name in sorted(results, reverse=True):
        if outcome != "passed":
            print(f"{outcome}: {name}")
    outcomes = [outcome for outcome, _ in results]
    print(", ".join(f"{outcomes.count(kind)} {kind}" for kind in ("passed", "failed", "skipped")))
    return 1 if "failed" in outcomes else 0


if __name__ == "__main__":
    sys.exit(main())
