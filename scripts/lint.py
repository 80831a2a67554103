"""Runs clang-format, clang-tidy, ruff, mypy, rustfmt and clippy on the sources; --fix formats.

It also holds the includes to the order of folders in docs/architecture.md.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RUFF = str(ROOT / ".tools/venv/bin/ruff")
MYPY = str(ROOT / ".tools/venv/bin/mypy")
FOLDERS = [
    "bench",
    "bindings",
    "examples",
    "include",
    "plugin",
    "runtime",
    "scripts",
    "src",
    "tests",
]

# For what CMake does not list: the runtime, and programs that `cotan cc` compiles.
USER_FLAGS = [
    "-isysteminclude",
    "-isystem/usr/include/eigen3",
    "-Itests/support",
    "-isystemtests/compatibility/Inputs/version1",
    "-Iruntime",
    "-Isrc",
    "-idirafter/usr/local/cuda/include",
    "-idirafter.tools/cuda/include",
    "-D_GNU_SOURCE",
    "-Wno-unknown-attributes",
]

# The examples whose headers are generated, and how.
LIBRARIES = {
    "relax.c": ["examples/library/cluster.c", "--arg=positions:in[atoms,3]", "--grad=positions"],
    "train.c": ["{}/digits.pt2", "--grad=parameters"],
    "data_parallel.c": [
        "examples/parallel/network.mlir",
        "--grad=parameters",
        *(
            f"--weight={name}={','.join('0' * size)}"
            for name, size in (("first", 32), ("bias", 16), ("last", 16))
        ),
    ],
    "dynamics.c": ["{}/energy.pt2", "--grad=positions"],
}


def files_under(paths: list[str]) -> list[Path]:
    return sorted(file for path in map(Path, paths) for file in (path, *path.rglob("*")))


def is_script(path: Path) -> bool:
    if path.suffix or not path.is_file():
        return path.suffix == ".py"
    return path.read_bytes().startswith(b"#!/usr/bin/env python")


def passes(*command: str | Path) -> bool:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        print(done.stdout + done.stderr, end="", flush=True)
    return done.returncode == 0


def mpi_flags() -> list[str]:
    if not shutil.which("mpicc"):
        return []
    folders = subprocess.check_output(["mpicc", "--showme:incdirs"], text=True).split()
    return ["-DOMPI_SKIP_MPICXX", *(f"-isystem{folder}" for folder in folders)]


def is_tidy(source: Path, build: str) -> bool:
    if source.name == "declared.cpp":  # LLVM keeps the operands of metadata ahead of their node
        bounds = "--checks=-clang-analyzer-security.ArrayBound"
        return passes("clang-tidy", "--quiet", bounds, "-p", build, source)
    if source.parts[0] in ("src", "plugin", "bindings") or source.parent.name in ("unit", "fuzz"):
        return passes("clang-tidy", "--quiet", "-p", build, source)
    if source.name in LIBRARIES and source.parts[0] == "examples":
        folder = f"{build}/lint/{source.stem}"
        passes(sys.executable, "-B", "tests/torch/Inputs/examples.py", folder)
        options = [word.format(folder) for word in LIBRARIES[source.name]]
        passes(f"{build}/bin/cotan", "build", *options, "-o", folder)
        return passes("clang-tidy", "--quiet", source, "--", f"-I{folder}", *mpi_flags())
    return passes("clang-tidy", "--quiet", source, "--", *USER_FLAGS, *mpi_flags())


def read_layout() -> list[Path]:
    section = Path("docs/architecture.md").read_text().split("## Layout")[1].split("\n## ")[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    return [Path(folder) for folder in re.findall(r"`(.*?)`", "".join(cells))]


def place_in(layout: list[Path], file: Path) -> int:
    return next((layout.index(folder) for folder in file.parents if folder in layout), -1)


def follows_layout(source: Path, layout: list[Path]) -> bool:
    place = place_in(layout, source)
    if place < 0:
        faults = ["its folder is not in"] if source.parts[0] == "src" else []
    else:
        names = re.findall(r'^#include "(.*)"', source.read_text(), re.MULTILINE)
        bases = (source.parent, Path("src"), Path("runtime"))
        headers = {Path(os.path.normpath(base / name)) for name in names for base in bases}
        later = (file for file in headers if file.exists() and place_in(layout, file) > place)
        faults = [f"it includes {file}, which comes later in" for file in sorted(later)]
    for fault in faults:
        print(f"{source}: {fault} the layout of docs/architecture.md")
    return not faults


def crates_of(files: list[Path]) -> list[Path]:
    sources = [file for file in files if file.suffix == ".rs" and "target" not in file.parts]
    manifests = ([folder / "Cargo.toml" for folder in source.parents] for source in sources)
    return sorted({next(filter(Path.exists, candidates)) for candidates in manifests})


def check_crates(manifests: list[Path], build: str, fix: bool) -> list[bool]:
    os.environ["PATH"] = f"{ROOT}/.tools/rust/bin{os.pathsep}{os.environ['PATH']}"
    if manifests and not (shutil.which("cargo-fmt") and shutil.which("cargo-clippy")):
        print("skipped: Rust, for lack of rustfmt or clippy")
        return []
    mode = [] if fix else ["--check"]
    results = [passes("cargo", "fmt", *mode, "--manifest-path", path) for path in manifests]
    clippy = ["cargo", "clippy", "-q", "--offline", "--all-targets", "--all-features"]
    clippy += ["--target-dir", f"{build}/clippy", "--manifest-path"]
    return results + [passes(*clippy, path, "--", "-Dwarnings") for path in manifests if not fix]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", default="build")
    parser.add_argument("--fix", action="store_true")
    parser.add_argument("paths", nargs="*", default=FOLDERS)
    args = parser.parse_args()
    os.chdir(ROOT)
    files = files_under(args.paths)
    sources = [file for file in files if file.suffix in (".c", ".cpp", ".h", ".hpp", ".js")]
    scripts = [file for file in files if is_script(file)]

    results = check_crates(crates_of(files), args.build, args.fix)
    if sources:
        mode = ["-i"] if args.fix else ["--dry-run", "--Werror"]
        results.append(passes("clang-format", *mode, *sources))
    if scripts:
        results.append(passes(RUFF, "format", *([] if args.fix else ["--diff"]), *scripts))
    if scripts and not args.fix:
        results.append(passes(RUFF, "check", *scripts))
    typed = [script for script in scripts if script.parts[0] in ("bindings", "scripts")]
    if typed and not args.fix:
        cache = f"--cache-dir={args.build}/mypy"
        results.append(passes(MYPY, "--ignore-missing-imports", cache, *typed))
    if not args.fix:
        layout = read_layout()
        results += [follows_layout(source, layout) for source in sources]
        units = [source for source in sources if source.suffix in (".c", ".cpp")]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            results += pool.map(lambda unit: is_tidy(unit, args.build), units)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
