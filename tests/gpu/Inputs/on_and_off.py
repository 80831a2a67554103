"""on_and_off.py FOLDER KERNELS -- OPTIONS [-- OPTIONS]...: kernels of the corpus give the same bits
with --remat on and off, and agree with the CPU. It prints what each one that changed recomputes.
"""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[3] / "bench/gpu"))
from corpus import KERNELS

(root, pattern), *variants = (p.split("\0") for p in "\0".join(sys.argv[1:]).split("\0--\0"))


def write_inputs(kernel, folder):
    rng, words = np.random.default_rng(1), []
    dtype = {"f32": "f4", "f64": "f8"}[kernel.type]
    x = rng.uniform(0.25, 0.75, kernel.shape(kernel.inputs, 32))
    k = rng.uniform(-0.5, 0.5, (min(kernel.sets, 3), *kernel.shape(kernel.constants, 32)))
    for name, array in {"x": x, "k": k, "dx": np.full_like(x, np.nan)}.items():
        np.save(folder / f"{name}.npy", array.astype(dtype))
        words += ["--input", folder / f"{name}.npy"]
    return words


def run(words, folder):
    command = ["cotan", "run", *words, "--output", folder]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert not done.returncode, done.stderr
    return np.load(folder / "result0.npy"), done.stderr


for kernel in (kernel for kernel in KERNELS if re.fullmatch(pattern, kernel.name)):
    folder = Path(root, kernel.name)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "kernel.mlir").write_text(kernel.module())
    words = [folder / "kernel.mlir", *write_inputs(kernel, folder)]
    wanted, _ = run([*words, "--interpret"], folder)
    bound = 1000 * np.finfo(wanted.dtype).eps * np.abs(wanted).max()
    for variant in variants:
        label = " ".join([kernel.name, *variant])
        off, _ = run([*words, *variant, "--remat=off"], folder)
        on, remark = run([*words, *variant, "--remat=on", "--remarks"], folder)
        assert on.tobytes() == off.tobytes(), label
        assert np.abs(on - wanted).max() <= bound, label
        accepted = re.findall(r"recomputed (.*) for \d+%.*accepted", remark)
        print(f"{label}: the same, with {accepted[-1] if accepted else 'nothing'} recomputed")
