"""Compares the occupancy model with what LLVM reports for kernels that claim given resources."""

import re
import subprocess
import sys


def cases(chip):
    """(vector, scalar, accumulator, shared bytes, threads)"""
    yield from ((v, 1, 0, 0, 256) for v in range(1, 257))
    yield from ((1, s, 0, 0, 64) for s in range(1, 103))
    if chip in ("gfx90a", "gfx942"):
        yield from ((1 + a * 37 % 256, 1, a, 0, 256) for a in range(1, 257))
    for threads in (32, 64, 96, 128, 192, 256, 320, 512, 768, 1024):
        for shared in (0, 4, 1640, 3300, 5000, 6500, 9300, 13100, 21800, 32768, 32772, 65536):
            yield 24 + threads % 40, 1, 0, shared, threads


def kernel(i, vector, scalar, accumulator, shared, threads):
    counts = {"v": vector, "s": scalar, "a": accumulator}
    claims = [f"~{{{kind}{count - 1}}}" for kind, count in counts.items() if count]
    return f"""
define amdgpu_kernel void @k{i}() "amdgpu-flat-work-group-size"="{threads},{threads}"
    "amdgpu-lds-size"="{shared}" {{
  call void asm sideeffect "", "{",".join(claims)}"()
  ret void
}}"""


def run(command, text):
    return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout


for chip in ("gfx906", "gfx90a", "gfx942", "gfx1100"):
    wanted = list(cases(chip))
    module = "".join(kernel(i, *case) for i, case in enumerate(wanted))
    assembly = run(["llc", "-O1", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={chip}"], module)
    reports = [dict(re.findall(r"; (\w+): (\d+)", r)) for r in assembly.split("; Kernel info")[1:]]
    assert len(reports) == len(wanted)
    usages = [
        f"{r['NumVgprs']} {r['TotalNumSgprs']} {r.get('NumAgprs', 0)} {r['LDSByteSize']} {case[4]}"
        for r, case in zip(reports, wanted, strict=True)
    ]
    assert all(int(r["LDSByteSize"]) == case[3] for r, case in zip(reports, wanted, strict=True))
    ours = run([sys.argv[1], f"hip:{chip}"], "\n".join(usages)).split()
    wrong = [
        (usage, r["Occupancy"], waves)
        for usage, r, waves in zip(usages, reports, ours, strict=True)
        if r["Occupancy"] != waves
    ]
    print(f"hip:{chip}: {len(wanted)} cases, {len(wrong)} wrong", *wrong[:8])
