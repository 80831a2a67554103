"""Builds the libraries that run.py needs. Their weights are packed zeros, so they are small."""

import argparse
import gzip
import json
import os
import platform
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cases
import corpus
import torch
from run import VERSION

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--cotan", default="cotan")
parser.add_argument("--target", default="cuda:sm_90")
parser.add_argument("--small", action="store_true", help="few and small cases, for the emulator")
parser.add_argument("--jobs", type=int, default=os.cpu_count())
options = parser.parse_args()
record = options.folder / "kit.json"


def build(name: str, source: Path, *flags: str) -> None:
    folder = options.folder / name
    shutil.rmtree(folder, ignore_errors=True)
    command = [options.cotan, "build", source, "--name=case", f"--target={options.target}", *flags]
    # --emit cubin insists on ptxas, without which --remat would have nothing to measure.
    subprocess.run([*command, "--emit=cubin", "-o", folder], check=True)
    for cubin in folder.glob("*.cubin"):
        cubin.unlink()
    for weights in folder.glob("*.safetensors"):
        weights.with_suffix(".gz").write_bytes(gzip.compress(weights.read_bytes()))
        weights.unlink()


record.unlink(missing_ok=True)
kernels = ["lbm_d3q27", "generated_4"] if options.small else list(corpus.BY_NAME)
with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
    jobs = []
    for name, product in cases.products(options.small).items():
        source = Path(scratch, f"{name}.mlir")
        source.write_text(product.source())
        jobs.append(pool.submit(build, f"product/{name}", source, *product.options))
    for name in kernels:
        source = Path(scratch, f"{name}.mlir")
        source.write_text(corpus.BY_NAME[name].module())
        for mode in ("on", "off"):
            jobs.append(pool.submit(build, f"remat/{name}-{mode}", source, f"--remat={mode}"))
    for name, make in cases.MODELS.items():
        model, example = make(options.small)
        for parameter in model.parameters():
            parameter.detach().zero_()
        source = Path(scratch, f"{name}.pt2")
        torch.export.save(torch.export.export(model, (example,)), source)
        jobs.append(pool.submit(build, f"model/{name}", source, "--grad=parameters"))
    for job in jobs:
        job.result()

names = {"model": cases.MODELS, "remat": kernels, "product": cases.products(options.small)}
kit = {
    "version": VERSION,
    "target": options.target,
    "host": platform.machine(),
    "is_small": options.small,
    "checks": [[kind, name] for kind in names for name in names[kind]],
}
record.write_text(json.dumps(kit))
size = sum(file.stat().st_size for file in options.folder.rglob("*"))
print(f"{len(jobs)} libraries for {options.target}, {size / 2**20:.1f} MiB, in {options.folder}")
