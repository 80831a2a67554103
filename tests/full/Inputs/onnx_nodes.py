"""Run the node tests that the `onnx` package ships. Each must pass or be refused with a message."""

import argparse
import fnmatch
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
from onnx import numpy_helper

TESTS = Path(onnx.__file__).parent / "backend/test/data/node"
RTOL, ATOL = 1e-3, 1e-7  # those of ONNX's own runner, which allows bfloat16 two of its steps
BFLOAT_RTOL = 2**-6
MODES = {
    "run": "cotan run",
    "build": "cotan build with every size left open, and then the library",
    "check": "cotan run, and then cotan check if the test has floats on both sides",
}


class OutcomeError(Exception):
    """The verdict on a test that did not pass, and the reason."""


def cotan(options: argparse.Namespace, *arguments: str | Path) -> str:
    command = [options.cotan, *arguments]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    except subprocess.TimeoutExpired as error:
        raise OutcomeError("crashed", "it took too long") from error
    if done.returncode == 0:
        return done.stdout
    message = done.stderr.strip()
    if done.returncode == 1 and arguments[0] == "check" and "mismatch" in done.stdout + message:
        raise OutcomeError("wrong", done.stdout + message)
    is_clear = "error: " in message and "internal" not in message and " cotan." not in message
    raise OutcomeError("refused" if done.returncode == 1 and is_clear else "crashed", message)


def read_tensors(folder: Path, prefix: str) -> list[np.ndarray]:
    count = len(list(folder.glob(f"{prefix}_*.pb")))
    paths = [str(folder / f"{prefix}_{i}.pb") for i in range(count)]
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def compare(got: np.ndarray, wanted: np.ndarray) -> None:
    is_bfloat = wanted.dtype == ml_dtypes.bfloat16
    if is_bfloat and got.dtype.kind == "V":
        got = got.view(wanted.dtype)
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        raise OutcomeError("wrong", f"{got.dtype}{got.shape}, not {wanted.dtype}{wanted.shape}")
    if wanted.dtype.kind in "iub":
        agrees = got == wanted
    else:
        got, wanted = got.astype(np.float64), wanted.astype(np.float64)
        agrees = np.isclose(got, wanted, BFLOAT_RTOL if is_bfloat else RTOL, ATOL, equal_nan=True)
    if not agrees.all():
        raise OutcomeError("wrong", f"{got[~agrees][:4]}, not {wanted[~agrees][:4]}")


def open_sizes(model: onnx.ModelProto) -> None:
    """Lists of integers keep their lengths, which decide ranks."""
    for port in model.graph.input:
        tensor = port.type.tensor_type
        if len(tensor.shape.dim) > 1:
            for axis, dim in enumerate(tensor.shape.dim):
                dim.dim_param = f"{port.name}{axis}"


def has_plain_ports(model: onnx.ModelProto) -> bool:
    plain = {1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 16}
    ports = [*model.graph.input, *model.graph.output]
    return all(port.type.tensor_type.elem_type in plain for port in ports)


def has_floats(arrays: list[np.ndarray]) -> bool:
    return any(array.dtype.kind not in "iub" for array in arrays)


def run_test(options: argparse.Namespace, test: Path, scratch: Path) -> str:
    target = test / "model.onnx"
    model = onnx.load(target)
    if not has_plain_ports(model):
        cotan(options, "build", target, "-o", scratch / "library")
        raise OutcomeError("wrong", "it was built, though a library cannot pass its types")
    if options.mode == "build":
        open_sizes(model)
        onnx.save(model, scratch / "model.onnx")
        target = scratch / "library"
        cotan(options, "build", scratch / "model.onnx", "-o", target)
    inputs = read_tensors(test / "test_data_set_0", "input")
    flags = ["--interpret"] if sum(x.size for x in inputs) < options.interpret_below else []
    outputs = read_tensors(test / "test_data_set_0", "output")
    for i, array in enumerate(inputs):
        np.save(scratch / f"{i}.npy", array)
        flags += ["--input", str(scratch / f"{i}.npy")]
    cotan(options, "run", target, *flags, "--output", scratch / "out")
    for i, wanted in enumerate(outputs):
        compare(np.load(scratch / f"out/result{i}.npy"), wanted)
    if options.mode != "check" or not has_floats(inputs) or not has_floats(outputs):
        return "passed"
    try:
        cotan(options, "check", target, *flags)
    except OutcomeError as outcome:
        raise OutcomeError("wrong", outcome.args[1]) from outcome
    return "checked"


def verdict_on(options: argparse.Namespace, test: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            return run_test(options, test, Path(scratch))
        except OutcomeError as outcome:
            verdict, reason = outcome.args
            if verdict != "refused" or options.verbose:
                print(f"{verdict}: {test.name}: {reason.replace(str(test), '')[:600]}", flush=True)
            return str(verdict)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="globs of names, without test_")
    parser.add_argument("--cotan", default="cotan")
    parser.add_argument("--mode", choices=MODES, default="run", help=str(MODES))
    parser.add_argument(
        "--interpret-below", type=int, default=0, help="interpret tests with fewer input elements"
    )
    parser.add_argument("--every", type=int, default=1, help="take only every so many tests")
    parser.add_argument("--at-least", type=int, default=1, help="how many must pass")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="also print the refusals")
    options = parser.parse_args()
    if options.interpret_below and options.mode == "build":
        parser.error("a library cannot be interpreted")
    tests = [
        test
        for test in sorted(TESTS.iterdir())
        if any(fnmatch.fnmatch(test.name, f"test_{pattern}") for pattern in options.patterns)
    ][:: options.every]
    with ThreadPoolExecutor(options.jobs) as pool:
        counts = Counter(pool.map(lambda test: verdict_on(options, test), tests))
    counts["passed"] += counts["checked"]
    verdicts = ("passed", "checked", "refused", "wrong", "crashed")
    print(", ".join(f"{counts[verdict]} {verdict}" for verdict in verdicts))
    return int(counts["wrong"] + counts["crashed"] > 0 or counts["passed"] < options.at_least)


if __name__ == "__main__":
    sys.exit(main())
