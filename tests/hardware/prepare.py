"""Builds the libraries that run.py needs. Their weights are packed zeros, so they are small."""

import argparse
import gzip
import json
import os
import platform
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cases
import corpus
import math_functions
import programs
import torch
from run import VERSION

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--cotan", default="cotan")
parser.add_argument("--target", default="cuda:sm_90")
parser.add_argument("--only", default="", help="a regular expression, as run.py takes")
parser.add_argument("--small", action="store_true", help="few and small cases, for the emulator")
parser.add_argument("--jobs", type=int, default=os.cpu_count())
options = parser.parse_args()
os.environ["PATH"] = f"{Path(shutil.which(options.cotan)).parent}:{os.environ['PATH']}"


def build(name: str, source: Path, *flags: str) -> None:
    folder = options.folder / name
    shutil.rmtree(folder, ignore_errors=True)
    command = [options.cotan, "build", source, "--name=case", f"--target={options.target}", *flags]
    # --emit cubin insists on ptxas, without which --remat would have nothing to measure.
    subprocess.run([*command, "--emit=cubin", "-o", folder], check=True)
    for cubin in folder.glob("*.cubin"):
        cubin.unlink()


def build_text(name: str, scratch: Path, text: str, *flags: str) -> None:
    source = scratch / f"{name.replace('/', '-')}.mlir"
    source.write_text(text)
    build(name, source, *flags)


def build_model(name: str, source: Path) -> None:
    build(name, source, "--grad=parameters")
    weights = options.folder / name / "case.safetensors"
    weights.with_suffix(".gz").write_bytes(gzip.compress(weights.read_bytes(), 6))
    weights.unlink()


def build_both_ways(name: str, scratch: Path, text: str) -> None:
    for mode in ("on", "off"):
        build_text(f"{name}-{mode}", scratch, text, f"--remat={mode}")


def build_program(name: str, scratch: Path, program: programs.Program) -> None:
    build(name, program.source, *program.flags())
    program.record(scratch, options.folder / name)


def is_chosen(kind: str, name: str) -> bool:
    return re.search(options.only, f"{kind} {name}") is not None


def jobs(scratch: Path) -> Iterator[tuple[str, str, Callable[[str], None]]]:
    """Exports happen here, since they cannot run in threads."""
    for name in filter(partial(is_chosen, "model"), cases.MODELS):
        model, example = cases.MODELS[name](options.small)
        for parameter in model.parameters():
            parameter.detach().zero_()
        source = scratch / f"{name}.pt2"
        torch.export.save(torch.export.export(model, (example,)), source)
        yield "model", name, partial(build_model, source=source)
    for name, dtype in math_functions.TYPES.items():
        text = math_functions.program(name, math_functions.arguments(dtype).shape[1])
        yield "math", name, partial(build_text, scratch=scratch, text=text)
    words = programs.TESTS / "points.mlir", "--entry=elementwise", "--grad=*"
    yield "autograd", "streams", lambda place, words=words: build(place, *words)
    for name in ["lbm_d3q27", "generated_4"] if options.small else corpus.BY_NAME:
        text = corpus.BY_NAME[name].module()
        yield "remat", name, partial(build_both_ways, scratch=scratch, text=text)
    for name, product in cases.products(options.small).items():
        words = scratch, product.source(), *product.options
        yield "product", name, lambda place, words=words: build_text(place, *words)
    for name, program in programs.each(scratch, options.small, partial(is_chosen, "program")):
        yield "program", name, partial(build_program, scratch=scratch / name, program=program)


record = options.folder / "kit.json"
record.unlink(missing_ok=True)
with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor(options.jobs) as pool:
    started = {
        (kind, name): pool.submit(job, f"{kind}/{name}")
        for kind, name, job in jobs(Path(temporary))
        if is_chosen(kind, name)
    }
    for future in started.values():
        future.result()

kit = {
    "version": VERSION,
    "target": options.target,
    "host": platform.machine(),
    "is_small": options.small,
    "checks": list(started),
}
record.write_text(json.dumps(kit))
size = sum(file.stat().st_size for file in options.folder.rglob("*"))
print(f"{len(started)} checks for {options.target}, {size / 2**20:.1f} MiB, in {options.folder}")
