"""coverage.py BUILD: says which lines of src/ have run in a build with COTAN_COVERAGE."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent / "src"
PROGRAMS = ("bin/cotan", "lib/cotan/cotan-llvm", "lib/cotan/cotan-plugin.so", "unit/*")


def merge_profiles(build: Path) -> Path:
    merged = build / "coverage.profdata"
    subprocess.run(["llvm-profdata", "merge", build / "profiles", "-o", merged], check=True)
    return merged


def print_folders(summary: bytes) -> None:
    lines: Counter[str] = Counter()
    covered: Counter[str] = Counter()
    for file in json.loads(summary)["data"][0]["files"]:
        folder = Path(file["filename"]).resolve().relative_to(SOURCES).parts[0]
        for row in (f"src/{folder}", "total"):
            lines[row] += file["summary"]["lines"]["count"]
            covered[row] += file["summary"]["lines"]["covered"]
    for row, count in sorted(lines.items()):
        print(f"{row:<14}{covered[row] / count:7.1%} of {count:6,} lines")


def main() -> None:
    build = Path(sys.argv[1])
    programs = [f"-object={path}" for pattern in PROGRAMS for path in build.glob(pattern)]
    inputs = [*programs, f"-instr-profile={merge_profiles(build)}", "-sources", str(SOURCES)]
    pages = build / "coverage"
    subprocess.run(["llvm-cov", "show", "-format=html", f"-o={pages}", *inputs], check=True)
    print_folders(subprocess.check_output(["llvm-cov", "export", "-summary-only", *inputs]))
    print(f"each line: {pages / 'index.html'}")


if __name__ == "__main__":
    main()
