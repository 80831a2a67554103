"""Builds the libraries that run.py needs. They hold no weights, so they are small."""

import argparse
import json
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cases
import corpus
import torch

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--cotan", default="cotan")
parser.add_argument("--target", default="cuda:sm_90")
parser.add_argument("--small", action="store_true", help="few and small cases, for the emulator")
options = parser.parse_args()
record = options.folder / "kit.json"


def build(name: str, source: Path, *flags: str) -> None:
    folder = options.folder / name
    shutil.rmtree(folder, ignore_errors=True)
    command = [options.cotan, "build", source, "--name=case", f"--target={options.target}", *flags]
    subprocess.run([*command, "-o", folder], check=True)
    (folder / "case.safetensors").unlink(missing_ok=True)


record.unlink(missing_ok=True)
kernels = [kernel.name for kernel in corpus.KERNELS[: 2 if options.small else None]]
with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
    jobs = []
    for name, (kind, flags) in cases.products(options.small).items():
        source = Path(scratch, f"{name}.mlir")
        source.write_text(cases.PRODUCT.replace("T", kind.removeprefix("t")))
        jobs.append(pool.submit(build, f"products/{name}", source, *flags))
    for name in kernels:
        source = Path(scratch, f"{name}.mlir")
        source.write_text(corpus.BY_NAME[name].module())
        for mode in ("on", "off"):
            jobs.append(pool.submit(build, f"remat/{name}-{mode}", source, f"--remat={mode}"))
    for name, make in cases.MODELS.items():
        model, example = make(options.small)
        source = Path(scratch, f"{name}.pt2")
        torch.export.save(torch.export.export(model, (example,)), source)
        jobs.append(pool.submit(build, f"models/{name}", source, "--grad=parameters"))
    for job in jobs:
        job.result()

kit = {"version": 1, "target": options.target, "is_small": options.small, "kernels": kernels}
record.write_text(json.dumps(kit))
size = sum(file.stat().st_size for file in options.folder.rglob("*"))
print(f"{len(jobs)} libraries for {options.target}, {size / 2**20:.1f} MiB, in {options.folder}")
