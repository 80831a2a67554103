"""Exports a module, runs it with cotan, and compares results and gradients with PyTorch's."""

import argparse
import copy
import subprocess
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

VALUE_TOLERANCE, GRADIENT_TOLERANCE = 1e-4, 1e-3  # relative to the largest value


@dataclass
class Subject:
    module: nn.Module
    example: tuple[Any, ...]
    dynamic: Any = None
    further: Sequence[tuple[Any, ...]] = ()  # inputs of other sizes, for the same library
    labels: Mapping[str, str] | None = None  # what to call some results and gradients
    survives_decomposing: bool = True  # which drops no_grad, and moves some kinks


def cotan(*arguments: str | Path) -> None:
    subprocess.run(["cotan", *arguments], check=True, stdout=subprocess.DEVNULL)


def as_array(value: Any) -> np.ndarray:
    tensor = torch.as_tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
    return np.asarray((tensor.float() if tensor.dtype == torch.bfloat16 else tensor).detach())


def save(path: Path, value: Any) -> str:
    is_bfloat = getattr(value, "dtype", None) == torch.bfloat16
    np.save(path, value.view(torch.int16).numpy().view("V2") if is_bfloat else as_array(value))
    return str(path)


def load(path: Path) -> np.ndarray:
    array = np.load(path)
    if array.dtype.kind == "V":  # bfloat16
        return np.asarray(array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return np.asarray(array)


def distance(got: np.ndarray, want: np.ndarray, floor: float) -> float:
    if got.shape != want.shape or got.dtype != want.dtype:
        return np.inf
    if want.dtype.kind != "f":
        return 0 if np.array_equal(got, want) else np.inf
    finite = np.isfinite(want)
    if not np.array_equal(got[~finite], want[~finite], equal_nan=True):
        return np.inf
    gap = np.abs(got[finite].astype(float) - want[finite]).max(initial=0)
    return float(np.nan_to_num(gap / np.abs(want[finite]).max(initial=floor), nan=np.inf))


def is_real(value: Any) -> bool:
    return isinstance(value, float) or (isinstance(value, Tensor) and value.is_floating_point())


def expectations(
    oracle: nn.Module, named: dict[str, Any], folder: Path
) -> tuple[dict[str, Any], list[str]]:
    """What cotan must write, by the name of the file; and the options that give it the seeds."""
    leaves = {k: v.clone().requires_grad_() if is_real(v) else v for k, v in named.items()}
    given = [v.clone() if isinstance(v, Tensor) else v for v in leaves.values()]
    results = [r for r in tree_leaves(oracle(*given)) if r is not None]
    wanted = {f"result{i}": result for i, result in enumerate(results)}
    options, total = [], torch.zeros((), requires_grad=True)
    for i, result in enumerate(filter(is_real, results)):
        seed = torch.randn_like(torch.as_tensor(result, dtype=getattr(result, "dtype", float)))
        total = total + (result * seed).sum()
        options += ["--seed", save(folder / f"seed{i}.npy", seed)]
    variables = {k: v for k, v in leaves.items() if is_real(v)}
    weights = oracle.named_parameters(remove_duplicate=False)
    variables |= {k: v for k, v in weights if v.requires_grad}
    found = torch.autograd.grad(total, list(variables.values()), materialize_grads=True)
    return wanted | {f"grad.{k}": g for k, g in zip(variables, found, strict=True)}, options


def compare(wanted: dict[str, Any], folder: Path, labels: Mapping[str, str]) -> bool:
    worst, is_good = {False: 0.0, True: 0.0}, True
    arrays = {name: as_array(value) for name, value in wanted.items()}
    # Some gradients are zero but for rounding, such as that of the bias of attention's keys.
    sizes = [np.abs(a).max(initial=0) for name, a in arrays.items() if name.startswith("grad.")]
    noise = 1e-3 * float(np.median(np.nan_to_num(sizes)))
    for name, want in arrays.items():
        is_gradient = name.startswith("grad.")
        got = load(folder / f"{name}.npy")
        error = distance(got, want, max(noise * is_gradient, 1e-30))
        limit = GRADIENT_TOLERANCE if is_gradient else VALUE_TOLERANCE
        if is_real(wanted[name]) and getattr(wanted[name], "itemsize", 8) == 2:
            limit = 4 * torch.finfo(wanted[name].dtype).eps
        else:
            worst[is_gradient] = max(worst[is_gradient], error)
        if error > limit:
            print(f"  {name} {labels.get(name, '')} is off by {error:.2g}")
            print(f"    got  {got.dtype}{got.shape} {got.ravel()[:8]}")
            print(f"    want {want.dtype}{want.shape} {want.ravel()[:8]}")
            is_good = False
    print(f"  values within {worst[False]:.1e}, gradients within {worst[True]:.1e}", flush=True)
    return is_good


def check(subject: Subject, decomposes: bool, folder: Path) -> bool:
    folder.mkdir(parents=True, exist_ok=True)
    module, example = copy.deepcopy((subject.module, subject.example))
    program = torch.export.export(module, example, dynamic_shapes=subject.dynamic)
    if decomposes:
        program = program.run_decompositions()
    torch.export.save(program, folder / "model.pt2")
    names = [str(name) for name in program.graph_signature.user_inputs]
    by = [name for name, value in zip(names, example, strict=True) if is_real(value)]
    by += ["parameters"] * any(p.requires_grad for p in module.parameters())
    cotan("build", folder / "model.pt2", "--grad", ",".join(by), "-o", folder / "built")
    is_good = True
    for inputs in (subject.example, *subject.further):
        is_changed = decomposes and not subject.survives_decomposing
        oracle = copy.deepcopy(program.module() if is_changed else subject.module)
        named = dict(zip(names, inputs, strict=True))
        wanted, options = expectations(oracle, named, folder)
        for name, value in named.items():
            options += ["--input", save(folder / f"{name}.npy", value)]
        cotan("run", folder / "built", "--grad", ",".join(by), *options, "--output", folder / "got")
        is_good &= compare(wanted, folder / "got", subject.labels or {})
    return is_good


def main(subjects: Mapping[str, Callable[[], Subject]]) -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(subjects)}; all by default")
    parser.add_argument("--form", choices=["exported", "decomposed"], help="both by default")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    failed = []
    for name in args.names or subjects:
        for form in [args.form] if args.form else ["exported", "decomposed"]:
            print(f"{name}, {form}", flush=True)
            torch.manual_seed(0)
            try:
                is_good = check(subjects[name](), form == "decomposed", args.folder / name / form)
            except Exception as error:  # the other subjects should still run
                print(f"  {type(error).__name__}: {str(error)[:400]}")
                is_good = False
            failed += [f"{name}, {form}"] * (not is_good)
    print(*(f"failed: {name}" for name in failed), sep="\n")
    return len(failed) > 0
