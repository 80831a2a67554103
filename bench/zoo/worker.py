"""The rivals of bench/models that run in Python, each in a process of its own.

    worker.py eager|inductor|iree FOLDER THREADS
    worker.py compile-inductor FOLDER THREADS       prints the seconds that it took

After its first result a worker prints the megabytes that it had before it met the model. Then it
answers each line with a number: to "SECONDS" the median time of the calls that fit in those, and
to "NAME PATH" anything, once it has written the elements of that result or gradient.
"""

import os
import shlex
import statistics
import sys
import tempfile
import time
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Run = Callable[[], Any]


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def inputs_in(folder: Path) -> list[Any]:
    return [np.load(file) for file in sorted(folder.glob("input*.npy"))]


def eager(folder: Path, threads: int) -> tuple[Run, float, Any]:
    import subjects
    import torch
    import torchvision  # noqa: F401
    import transformers.models.bert.modeling_bert  # noqa: F401

    torch.set_num_threads(threads)
    before = resident_mb()
    model, inputs = subjects.make(folder.name)
    Path("/proc/self/clear_refs").write_text("5")  # making the model is no part of the peak
    if not (folder / "seed.npy").exists():
        return torch.inference_mode()(lambda: model(*inputs)), before, model
    seed = torch.from_numpy(np.load(folder / "seed.npy"))

    def step() -> Any:
        model.zero_grad()
        result = model(*inputs)
        result.backward(seed)
        return result.detach()

    return step, before, model


def inductor(folder: Path, threads: int) -> tuple[Run, float, Any]:
    link_with_sleef(folder.parent)  # loading tests for vectors too
    import torch
    import torch._inductor

    torch.set_num_threads(threads)
    before, inputs = resident_mb(), [torch.from_numpy(x) for x in inputs_in(folder)]
    loader = torch._inductor.aoti_load_package(folder / "inductor.pt2").loader
    return lambda: loader.run(inputs)[0], before, None


def iree(folder: Path, threads: int) -> tuple[Run, float, Any]:
    import iree.runtime as rt

    rt.flags.parse_flags(f"--task_topology_group_count={threads}")
    before, config = resident_mb(), rt.Config("local-task")
    module = rt.VmModule.mmap(config.vm_instance, str(folder / "iree.vmfb"))
    function = rt.load_vm_module(module, config)["main_graph"]
    inputs = [rt.asdevicearray(config.device, x) for x in inputs_in(folder)]
    return lambda: function(*inputs), before, None


def link_with_sleef(scratch: Path) -> None:
    """Where SLEEF is apart from PyTorch, as in conda-forge, Inductor's test of vectors fails."""
    folder = Path(sys.prefix, "lib")
    if not (folder / "libsleef.so").exists():
        return
    flags = [f"-idirafter{sys.prefix}/include", f"-L{folder}", f"-Wl,-rpath,{folder}", "-lsleef"]
    compiler = os.environ.get("CXX", "g++")
    script = scratch / "g++"
    script.write_text(
        f'#!/bin/sh\ncase " $* " in *" -shared "*) set -- "$@" {shlex.join(flags[1:])};; esac\n'
        f'exec {compiler} "$@" {shlex.quote(flags[0])}\n'
    )
    script.chmod(0o755)
    os.environ["CXX"] = str(script)


def compile_inductor(folder: Path, threads: int) -> float:
    """With empty caches. Importing PyTorch and reading the export do not count."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(TMPDIR=scratch, TORCHINDUCTOR_CACHE_DIR=f"{scratch}/cache")
        tempfile.tempdir = scratch
        link_with_sleef(Path(scratch))
        import torch
        import torch._inductor

        torch.set_num_threads(threads)
        program, package = torch.export.load(folder / "model.pt2"), folder / "inductor.pt2"
        start = time.perf_counter()
        with torch.no_grad():
            torch._inductor.aoti_compile_and_package(
                program, package_path=str(package), inductor_configs={"freezing": True}
            )
        seconds = time.perf_counter() - start
    with zipfile.ZipFile(package) as archive:
        notes = [archive.read(n) for n in archive.namelist() if n.endswith("metadata.json")]
    if any(b"INVALID_VEC_ISA" in note for note in notes):
        sys.exit("AOTInductor made scalar code, which would be no fair rival")
    return seconds


def median_seconds(run: Run, budget: float) -> float:
    run()
    samples: list[float] = []
    end = time.perf_counter() + budget
    while len(samples) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def main(kind: str, folder: Path, threads: int) -> None:
    if kind == "compile-inductor":
        print(compile_inductor(folder, threads))
        return
    run, before, model = {"eager": eager, "inductor": inductor, "iree": iree}[kind](folder, threads)
    result = run()
    print(before, flush=True)
    for line in sys.stdin:
        word, _, path = line.rstrip("\n").partition(" ")
        if path:
            is_gradient = word.startswith("grad.")
            found = model.get_parameter(word.removeprefix("grad.")).grad if is_gradient else result
            np.ascontiguousarray(found).tofile(path)
        print(0 if path else median_seconds(run, float(word)), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
