"""Builds one kernel of the corpus, and reads what the back end made of it."""

import re
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tracing import Kernel

USAGE = r"(\d+) registers, (\d+) bytes of spills, occupancy (\d+)"
MOST_WAVES = {"sm_80": 64, "sm_90": 64, "gfx906": 10, "gfx90a": 8, "gfx942": 8, "gfx1100": 16}


@dataclass
class Usage:
    registers: int
    spills: int
    occupancy: int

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


def count_instructions(binary: Path) -> int:
    """Without the padding at the end. NVIDIA's instructions have 16 bytes each."""
    if binary.suffix == ".hsaco":
        listing = subprocess.check_output(["llvm-objdump", "-d", binary], text=True)
        return len(re.findall(r"^\t(?!s_nop|s_code_end)\w", listing, re.MULTILINE))
    sections = subprocess.check_output(["llvm-readelf", "-S", binary], text=True)
    start, size = (int(n, 16) for n in re.findall(r" \.text\S+ +\w+ +\w+ (\w+) (\w+)", sections)[0])
    nop = 0x7918
    words = struct.iter_unpack("<H14x", binary.read_bytes()[start : start + size])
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
        command = [cotan, "build", str(source), "-o", str(folder), "--remarks", *options]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"{kernel.name} on {target}: {done.stderr}")
        log.write_text(done.stderr)
    remark, (binary,) = log.read_text(), folder.glob(f"*.{kind}")
    shipped = usages("(?:has|ships with) ", remark)[-1]
    capped = usages("cap only: ", remark)
    return Build(shipped, capped, MOST_WAVES[chip], binary.read_bytes(), count_instructions(binary))
