"""Builds a model with its gradient for each GPU, and inspects the kernels with the vendors' tools.

gpu_builds.py MODEL FOLDER [TARGET]...
"""

import re
import resource
import shutil
import subprocess
import sys
from pathlib import Path

TARGETS = ["cuda:sm_80", "cuda:sm_90", "hip:gfx906", "hip:gfx90a", "hip:gfx942", "hip:gfx1100"]


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert not done.returncode, done.stderr
    return done.stdout + done.stderr


def inspect_ptx(path, chip):
    """Gives the spilled bytes, and for a product checks its copies."""
    report = output_of("ptxas", "-v", "-arch", chip, path, "-o", path.with_suffix(".cubin"))
    if ".product_" in path.name:
        sizes = re.findall(
            r"cp\.async\.c[ag]\.shared\.global [^,]*, [^,]*, (\d+)", path.read_text()
        )
        assert set(sizes) == {"16"}, f"{path} copies {set(sizes)} bytes at a time"
    return sum(map(int, re.findall(r"(\d+) bytes (?:spill stores|stack frame)", report)))


def inspect_hsaco(path, _chip):
    assert not output_of("llvm-nm", "--undefined-only", path), path
    if ".product_" in path.name:
        code = output_of("llvm-objdump", "-d", path)
        assert re.search("global_load_(dwordx4|b128)", code), f"{path} has no loads of 16 bytes"
        assert re.search("ds_(write|store)_b128", code), f"{path} has no stores of 16 bytes"
    notes = output_of("llvm-readelf", "--notes", path)
    return sum(map(int, re.findall(r"(?:spill_count|private_segment_fixed_size): +(\d+)", notes)))


def cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def check(model, folder, target):
    vendor, chip = target.split(":")
    kind, inspect = ("ptx", inspect_ptx) if vendor == "cuda" else ("hsaco", inspect_hsaco)
    shutil.rmtree(folder, ignore_errors=True)
    options, start = ["--grad=parameters", f"--target={target}", f"--emit={kind}"], cpu_seconds()
    remarks = output_of("cotan", "build", model, *options, "-o", folder)
    seconds = cpu_seconds() - start
    assert not remarks, remarks
    spills = {path.name: inspect(path, chip) for path in folder.glob(f"*.{kind}")}
    products = [name for name in spills if ".product_" in name]
    spilling = [name for name, count in spills.items() if count]
    print(
        f"{target}: {len(spills)} kernels, {len(products)} of them products, "
        f"in {seconds:.0f} s of CPU time; these spill: {spilling}",
        flush=True,
    )
    assert products and not set(products) & set(spilling)
    shutil.rmtree(folder)


for chosen in sys.argv[3:] or TARGETS:
    check(Path(sys.argv[1]), Path(sys.argv[2]), chosen)
