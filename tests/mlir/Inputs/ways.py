"""The ways to run a `main` that takes nothing and gives doubles.

As a command, checks that each way gives what the file's EXPECT line says, to the digits shown.
"""

import re
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

BUFFERIZE = "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops"
# What docs/mlir.md gives for the output of --emit-mlir.
LOWER_EXPORT = [
    "--convert-scf-to-cf",
    "--convert-math-to-llvm",
    "--convert-math-to-libm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
LOWER_ALL = [
    "--convert-elementwise-to-linalg",
    "--lower-vector-mask",
    BUFFERIZE,
    "--convert-bufferization-to-memref",
    "--convert-linalg-to-loops",
    "--scf-forall-to-for",
    "--lower-vector-multi-reduction",
    "--lower-affine",
    "--convert-vector-to-scf",
    "--expand-realloc",
    "--memref-expand",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-math-to-funcs",
    "--arith-expand",
    "--convert-vector-to-llvm",
    *LOWER_EXPORT,
]


def run(text: str, *command: str) -> str:
    done = subprocess.run(command, input=text, text=True, capture_output=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(command)}: exit status {done.returncode}\n{done.stderr[:3000]}")
    return done.stdout


def numbers(text: str) -> list[float]:
    return [float(word) for word in text.replace("poison", "nan").split()]


def interpreted(text: str, *options: str) -> list[float]:
    return numbers(run(text, "cotan", "opt", "-", "--interpret", *options))


def compiled(text: str) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "case.mlir")
        path.write_text(text)
        run("", "cotan", "build", str(path), "-o", folder)
        # The compiler must not leak, but the cases themselves leave buffers allocated.
        return numbers(run("", "env", "ASAN_OPTIONS=detect_leaks=0", "cotan", "run", folder))


def by_runner(text: str, count: int, passes: list[str]) -> list[float]:
    """MLIR prints few digits of a double, so this prints the bits."""
    types = ", ".join(["f64"] * count)
    lines = [f"func.func @show() {{\n%r:{count} = call @main() : () -> ({types})"]
    for i in range(count):
        lines += [f"%b{i} = arith.bitcast %r#{i} : f64 to i64", f"vector.print %b{i} : i64"]
    passes = [name for name in passes if name != BUFFERIZE or "tensor<" in text]
    lowered = run("\n".join([text, *lines, "return\n}"]), "mlir-opt", *passes)
    libraries = Path(shutil.which("mlir-runner") or "").resolve().parents[1] / "lib"
    utilities = min(libraries.glob("libmlir_c_runner_utils.so*"))
    options = ["-O0", "-e", "show", "--entry-point-result=void", f"--shared-libs={utilities}"]
    words = run(lowered, "mlir-runner", *options).split()
    return [struct.unpack("d", struct.pack("q", int(word)))[0] for word in words]


def exported(text: str, count: int) -> list[float]:
    standard = run(text, "cotan", "opt", "-", "--emit-mlir")
    if stray := re.search(r'(?m)(^ *|= |["{,] ?)(cotan|linalg|enzyme)\.\w+', standard):
        sys.exit(f"the output of --emit-mlir has {stray[0]}")
    return by_runner(standard, count, [BUFFERIZE, *LOWER_EXPORT])


def every_way(text: str, count: int) -> Iterator[tuple[str, list[float]]]:
    yield "interpreted", interpreted(text, "--passes=default")
    yield "compiled", compiled(text)
    if shutil.which("mlir-runner"):
        yield "exported", exported(text, count)


def main(path: str) -> None:
    text = Path(path).read_text()
    words = re.findall(r"// EXPECT: (.*)", text)[0].split()
    slack = [10.0 ** -len(w.partition(".")[2]) if len(w) > 6 else 1e-12 for w in words]
    for way, found in every_way(text, len(words)):
        gaps = [abs(value - float(word)) for value, word in zip(found, words, strict=True)]
        if not all(gap <= most for gap, most in zip(gaps, slack, strict=True)):
            sys.exit(f"{way}: expected {words}, found {found}")


if __name__ == "__main__":
    main(sys.argv[1])
