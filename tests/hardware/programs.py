"""The programs of the emulator's tests, each with inputs and what the interpreter makes of them."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import against_cpu
import against_torch
import numpy as np
import torch
import torch_operators
from cases import ROOT

TESTS = ROOT / "tests/gpu"
FAMILIES = {f"torch-{family.__name__}": family for family in torch_operators.FAMILIES}


@dataclass
class Program:
    source: Path
    options: list[str]
    inputs: list  # as words of `cotan run`
    by: list[str]
    tolerance: float = 0

    def flags(self) -> list[str]:
        return self.options + (["--grad", ",".join(self.by)] if self.by else [])

    def record(self, scratch: Path, folder: Path) -> None:
        words = [self.source, "--interpret", *self.inputs]
        wanted, seeds = against_cpu.run(words + self.options, scratch / "value"), []
        if self.by:
            seeds = against_cpu.write_seeds(scratch, wanted)
            wanted = against_cpu.run(words + self.flags() + seeds, scratch / "gradient")
        np.savez(folder / "given.npz", *map(np.load, (self.inputs + seeds)[1::2]))
        np.savez(folder / "wanted.npz", **{k.removesuffix(".npy"): v for k, v in wanted.items()})
        call = {"function": "grad" if self.by else "value", "tolerance": self.tolerance}
        (folder / "call.json").write_text(json.dumps(call))


def of_mlir(path: Path, place: Callable[[str], Path], has_gradient: bool = True) -> Iterator:
    for words, entry, parameters in against_cpu.FUNCTION.findall(path.read_text()):
        name = f"{path.stem}-{entry}"
        sizes = [int(word) for word in words.split()]
        inputs, floats = against_cpu.write_inputs(place(name), sizes, parameters)
        yield name, Program(path, ["--entry", entry], inputs, floats * has_gradient)


def of_operators(name: str, folder: Path) -> Program:
    torch.manual_seed(0)
    subject = torch_operators.subject(FAMILIES[name])
    path, names, _ = against_torch.export(subject, "exported", folder)
    named = dict(zip(names, subject.example, strict=True))
    files = [against_torch.save(folder / f"{key}.npy", value) for key, value in named.items()]
    by = [key for key, value in named.items() if against_torch.is_real(value)]
    by += ["parameters"] * any(p.requires_grad for p in subject.module.parameters())
    inputs = [word for file in files for word in ("--input", file)]
    return Program(path, [], inputs, by, against_torch.VALUE_TOLERANCE)


def each(scratch: Path, is_small: bool, is_chosen: Callable[[str], bool]) -> Iterator:
    """A program's files are in the folder of its name."""

    def place(name: str) -> Path:
        (scratch / name).mkdir()
        return scratch / name

    yield from of_mlir(TESTS / "points.mlir", place)
    if is_small:
        return
    yield from of_mlir(TESTS / "products.mlir", place)
    yield from of_mlir(TESTS / "loops.mlir", place)
    types = scratch / "types.mlir"
    types.write_bytes(subprocess.check_output([sys.executable, TESTS / "Inputs/all_types.py"]))
    yield from of_mlir(types, place, has_gradient=False)
    for name in filter(is_chosen, FAMILIES):
        yield name, of_operators(name, place(name))
