"""How each rival of bench/models is built, started, checked and timed."""

import importlib.util
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
Command = Sequence[str | Path]
# Of the norm. A gradient is looser, since rounding decides on which side of a kink some units are.
RESULT_TOLERANCE, GRADIENT_TOLERANCE = 1e-4, 2e-2


class Failure(Exception):
    pass


@dataclass
class Setting:
    cotan: Path
    caller: Path
    threads: int
    recompiles: bool


@dataclass
class Entry:
    """One rival with one model."""

    command: Command
    files: Sequence[Path]  # all that it needs of the model
    compile_seconds: float | None = None
    starts: int = 0  # how often to time its start, after one that fills the system's caches
    start_seconds: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    before_mb: float = 0
    peak_mb: float = 0
    process: subprocess.Popen[str] | None = None

    @property
    def latency(self) -> float:
        return statistics.median(self.seconds)

    def answer(self, line: str | None) -> float:
        """Between its turns a rival is stopped, so that its idle threads cannot spin."""
        assert self.process and self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        if line is not None:
            print(line, file=self.process.stdin, flush=True)
        said = self.process.stdout.readline()
        if not said:
            raise Failure("does not run")
        self.process.send_signal(signal.SIGSTOP)
        return float(said)

    def start(self) -> None:
        self.stop()
        began, pipe = time.perf_counter(), subprocess.PIPE
        self.process = subprocess.Popen(self.command, stdin=pipe, stdout=pipe, text=True)
        self.before_mb = self.answer(None)
        self.start_seconds.append(time.perf_counter() - began)

    def stop(self) -> None:
        if self.process:
            with self.process:
                self.process.kill()
        self.process = None

    def check(self, folder: Path) -> None:
        scratch = folder / "got.bin"
        for file in [folder / "result0.npy", *sorted(folder.glob("grad.*.npy"))]:
            self.answer(f"{file.stem} {scratch}")
            want, got = np.load(file).ravel(), np.fromfile(scratch, np.float32)
            scratch.unlink()
            limit = RESULT_TOLERANCE if file.stem == "result0" else GRADIENT_TOLERANCE
            error = np.linalg.norm(got - want) / np.linalg.norm(want)
            if not error <= limit:
                raise Failure(f"{file.stem} is off by {error:.2g}")

    def take_turn(self, seconds: float) -> None:
        self.seconds.append(self.answer(str(seconds)))
        assert self.process
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        self.peak_mb = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        print(done.stderr[-1000:], file=sys.stderr)
        raise Failure("does not build")
    return done.stdout


def timed(*command: str | Path) -> float:
    start = time.perf_counter()
    output_of(*command)
    return time.perf_counter() - start


def cached(s: Setting, product: Path, build: Callable[[], float]) -> float:
    """The seconds that it took to build, now or for an earlier run with as many threads."""
    note = product.with_suffix(".seconds")
    if s.recompiles or not note.exists() or note.read_text().split()[0] != str(s.threads):
        note.unlink(missing_ok=True)
        note.write_text(f"{s.threads} {build()}")
    return float(note.read_text().split()[1])


def package_folder(name: str) -> Path:
    top = importlib.util.find_spec(name)
    if not top or not top.submodule_search_locations:
        raise Failure("is not installed")
    return Path(next(iter(top.submodule_search_locations)))


def tensors_in(folder: Path) -> list[Path]:
    return [folder / "result0.npy", *sorted(folder.glob("input*.npy")), *folder.glob("seed.npy")]


def worker(s: Setting, kind: str, folder: Path) -> Command:
    return [sys.executable, HERE / "worker.py", kind, folder, str(s.threads)]


def cotan(s: Setting, folder: Path) -> Entry:
    trains, built = (folder / "seed.npy").exists(), folder / "cotan"
    for old in built.glob("*"):
        old.unlink()
    options = ["--threads", str(s.threads), *["--grad=parameters"] * trains]
    seconds = timed(s.cotan, "build", folder / "model.pt2", "-o", built, *options)
    files = [built / name for name in ("libmodel.so", "model.safetensors", "model.prepared")]
    kind = "grad" if trains else "value"
    command: Command = [s.caller, kind, *files[:2], str(s.threads), *tensors_in(folder)]
    return Entry(command, [file for file in files if file.exists()], seconds, starts=5)


def ort(s: Setting, folder: Path) -> Entry:
    library = next((package_folder("onnxruntime") / "capi").glob("libonnxruntime.so*"))
    model = folder / "model.onnx"
    command: Command = [s.caller, "ort", library, model, str(s.threads), *tensors_in(folder)]
    return Entry(command, [library, *folder.glob("model.onnx*")], starts=5)


def eager(s: Setting, folder: Path) -> Entry:
    return Entry(worker(s, "eager", folder), [])


def inductor(s: Setting, folder: Path) -> Entry:
    def build() -> float:
        return float(output_of(*worker(s, "compile-inductor", folder)).split()[-1])

    package = folder / "inductor.pt2"
    return Entry(worker(s, "inductor", folder), [package], cached(s, package, build), starts=1)


def build_iree(folder: Path, module: Path) -> float:
    text = folder / "iree.mlir"
    importer = [sys.executable, "-m", "iree.compiler.tools.import_onnx"]
    compiler = package_folder("iree") / "compiler/_mlir_libs/iree-compile"
    target = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"]
    tuning = ["--iree-llvmcpu-target-cpu=host", "--iree-opt-level=O2", "--iree-opt-data-tiling"]
    try:
        output_of(*importer, folder / "model.onnx", "-o", text)
        return timed(compiler, text, *target, *tuning, "-o", module)
    finally:
        text.unlink(missing_ok=True)


def iree(s: Setting, folder: Path) -> Entry:
    module = folder / "iree.vmfb"
    seconds = cached(s, module, partial(build_iree, folder, module))
    return Entry(worker(s, "iree", folder), [module], seconds, starts=1)


RIVALS = {f.__name__: f for f in (cotan, ort, eager, inductor, iree)}


def prepare_environment(threads: int) -> None:
    """All rivals, and their compilers, get the same processors."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    os.environ.update(OMP_NUM_THREADS=str(threads), ORT_DISABLE_TELEMETRY="1", HF_HUB_OFFLINE="1")
