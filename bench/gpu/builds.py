"""Builds one kernel of the corpus, and reads what the back end made of it."""

import os
import re
import struct
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from tracing import Kernel

USAGE = r"(\d+) registers, (\d+) bytes of spills, occupancy (\d+)"
MOST_WAVES = {"sm_80": 64, "sm_90": 64, "gfx906": 10, "gfx90a": 8, "gfx942": 8, "gfx1100": 16}
# The registers that a SIMD has for each lane, and the multiple in which a wave takes them.
FILES = {"gfx906": (256, 4), "gfx1100": (1536, 24)}
USUAL_FILE = (512, 8)


@dataclass
class Usage:
    registers: int
    spills: int
    occupancy: int
    kinds: tuple[int, ...] = field(default=(), compare=False)  # of spills; a remark has only a sum

    def __str__(self) -> str:
        return f"{self.registers}/{self.occupancy}" + (f"/{self.spills}" if self.spills else "")


@dataclass
class Build:
    usage: Usage
    capped: list[Usage]  # of the trials that had a cap and no other change
    best_occupancy: int  # no kernel of the corpus has shared memory
    binary: bytes
    instructions: int


def usages(pattern: str, remark: str) -> list[Usage]:
    return [Usage(*map(int, found)) for found in re.findall(pattern + USAGE, remark)]


def waves_per_simd(chip: str, registers: int) -> int:
    size, granule = FILES.get(chip, USUAL_FILE)
    return size // (registers + -registers % granule)


def machine_code(cubin: Path) -> bytes:
    sections = subprocess.check_output(["llvm-readelf", "-S", cubin], text=True)
    start, size = (int(n, 16) for n in re.findall(r" \.text\S+ +\w+ +\w+ (\w+) (\w+)", sections)[0])
    return cubin.read_bytes()[start : start + size]


def nvidia_usage(chip: str, cubin: Path) -> Usage:
    """A cubin does not tell its spills, so ptxas makes it again."""
    ptx, again = cubin.with_suffix(".ptx"), cubin.with_suffix(".again")
    ptxas = os.environ.get("COTAN_PTXAS") or "ptxas"
    command = [ptxas, "-v", "-arch", chip, "-O3", "-o", str(again), str(ptx)]
    report = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
    if machine_code(again) != machine_code(cubin):
        raise SystemExit(f"{cubin} is not what ptxas makes of {ptx}")
    registers, stores, loads = (
        int(re.findall(rf"(\d+) {words}", report)[0])
        for words in ("registers", "bytes spill stores", "bytes spill loads")
    )
    simds, warps_in_block = 4, 8
    warps = min(MOST_WAVES[chip], simds * waves_per_simd(chip, registers))
    return Usage(registers, stores, warps - warps % warps_in_block, (stores, loads))


def amd_usage(chip: str, hsaco: Path) -> Usage:
    note = subprocess.check_output(["llvm-readelf", "--notes", hsaco], text=True)
    counts = {name: int(n) for name, n in re.findall(r"\.(\w+)_count: +(\d+)", note)}
    waves = min(MOST_WAVES[chip], waves_per_simd(chip, counts["vgpr"]))
    if chip.startswith("gfx9"):
        waves = min(waves, 800 // counts["sgpr"])
    kinds = (4 * counts["vgpr_spill"], 4 * counts["sgpr_spill"])
    return Usage(counts["vgpr"], sum(kinds), waves, kinds)


def count_instructions(binary: Path) -> int:
    """Without the padding at the end. NVIDIA's instructions have 16 bytes each."""
    if binary.suffix == ".hsaco":
        listing = subprocess.check_output(["llvm-objdump", "-d", binary], text=True)
        return len(re.findall(r"^\t(?!s_nop|s_code_end)\w", listing, re.MULTILINE))
    nop = 0x7918
    words = struct.iter_unpack("<H14x", machine_code(binary))
    return sum(opcode != nop for (opcode,) in words)


def build(cotan: str, kernel: Kernel, target: str, mode: str, folder: Path) -> Build:
    """A folder that already has the remark is not built again."""
    vendor, _, chip = target.partition(":")
    kind, log = "cubin" if vendor == "cuda" else "hsaco", folder / "remark.txt"
    if not log.exists():
        folder.mkdir(parents=True, exist_ok=True)
        source = folder / "kernel.mlir"
        source.write_text(kernel.module())
        options = [f"--target={target}", f"--remat={mode}", f"--emit={kind}", "--wrapper-opt=O0"]
        options += ["--emit=ptx"] if vendor == "cuda" else []
        command = [cotan, "build", str(source), "-o", str(folder), "--remarks", *options]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"{kernel.name} on {target}: {done.stderr}")
        log.write_text(done.stderr)
    remark, (binary,) = log.read_text(), folder.glob(f"*.{kind}")
    shipped = (nvidia_usage if vendor == "cuda" else amd_usage)(chip, binary)
    claimed = usages("(?:has|ships with) ", remark)[-1]
    if claimed != shipped:
        raise SystemExit(f"{kernel.name} on {target}: the remark has {claimed}, not {shipped}")
    capped = usages("cap only: ", remark)
    return Build(shipped, capped, MOST_WAVES[chip], binary.read_bytes(), count_instructions(binary))
