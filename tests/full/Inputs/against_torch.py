"""Exports a module, runs it with cotan, and compares results and gradients with PyTorch's."""

import argparse
import copy
import logging
import shutil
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
KINK = 1e-5  # a ReLU's input so near zero, relative to its layer's mean size, may fall either way
FORMS = {
    "exported": "a .pt2 file as torch.export gives it",
    "decomposed": "the same after run_decompositions()",
    "onnx": "an ONNX file from that program",
    "traced": "an ONNX file from the older exporter, which traces",
}


@dataclass
class Subject:
    module: nn.Module
    example: tuple[Any, ...]
    dynamic: Any = None
    further: Sequence[tuple[Any, ...]] = ()  # inputs of other sizes, for the same library
    labels: Mapping[str, str] | None = None  # what to call some results and gradients
    survives_decomposing: bool = True  # which drops no_grad, and moves some kinks
    forms: Sequence[str] = ("exported", "decomposed")


def cotan(*arguments: str | Path) -> None:
    subprocess.run(["cotan", *arguments], check=True, stdout=subprocess.DEVNULL)


def as_array(value: Any) -> np.ndarray:
    tensor = torch.as_tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor.resolve_conj())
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
    oracle: nn.Module, named: dict[str, Any], by: Sequence[str]
) -> tuple[dict[str, Any], list[Tensor]]:
    """What cotan must write, by the name of the file; and the seeds, which are always the same."""
    leaves = {k: v.clone().requires_grad_() if k in by else v for k, v in named.items()}
    given = [v.clone() if isinstance(v, Tensor) else v for v in leaves.values()]
    with torch.set_grad_enabled(bool(by)):
        results = [r for r in tree_leaves(oracle(*given)) if r is not None]
    wanted = {f"result{i}": result for i, result in enumerate(results)}
    if not by:
        return wanted, []
    seeds, total, numbers = [], torch.zeros((), requires_grad=True), torch.Generator()
    for result in filter(is_real, results):
        like = torch.as_tensor(result, dtype=getattr(result, "dtype", float))
        seeds.append(torch.randn(like.shape, dtype=like.dtype, generator=numbers))
        total = total + (result * seeds[-1]).sum()
    variables = {k: v for k, v in leaves.items() if k in by}
    weights = oracle.named_parameters(remove_duplicate=False)
    variables |= {k: v for k, v in weights if v.requires_grad and "parameters" in by}
    found = torch.autograd.grad(total, list(variables.values()), materialize_grads=True)
    return wanted | {f"grad.{k}": g for k, g in zip(variables, found, strict=True)}, seeds


class Kinks:
    """Finds the inputs of ReLU layers that are within rounding of zero, and mirrors some there."""

    def __init__(self, module: nn.Module) -> None:
        self.module = copy.deepcopy(module)
        self.found: list[tuple[nn.Module, int]] = []
        self.mirrored: list[tuple[nn.Module, int]] = []
        for layer in self.module.modules():
            if isinstance(layer, nn.ReLU):
                layer.register_forward_pre_hook(self.mirror)

    def mirror(self, layer: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        flat = inputs[0].detach().flatten()
        near = (flat.abs() < KINK * flat.abs().mean()).nonzero().flatten().tolist()
        self.found += [(layer, i) for i in near if (layer, i) not in self.found]
        shift = torch.zeros_like(flat)
        for i in (i for own, i in self.mirrored if own is layer):
            shift[i] = -2 * flat[i] if flat[i] else 1e-30
        return inputs[0] + shift.view_as(inputs[0])


def on_nearest_sides(
    module: nn.Module, named: dict[str, Any], by: Sequence[str], folder: Path
) -> dict[str, Any]:
    """PyTorch's gradients, with each doubtful ReLU on that side of its kink which fits best.

    Either side gives a true derivative, at a point that rounding cannot tell from the given one.
    """

    def attempt() -> tuple[float, dict[str, Any]]:
        wanted, _ = expectations(kinks.module, named, by)
        pairs = [(load(folder / f"{k}.npy"), as_array(v)) for k, v in wanted.items()]
        return sum(np.square(x - y).sum() / (np.square(y).sum() + 1e-30) for x, y in pairs), wanted

    kinks = Kinks(module)
    least, best = attempt()
    for unit in list(kinks.found):
        kinks.mirrored.append(unit)
        gap, wanted = attempt()
        if gap < least / 1.1:
            least, best = gap, wanted
        else:
            kinks.mirrored.pop()
    print(f"  again, with {len(kinks.mirrored)} of {len(kinks.found)} doubtful ReLUs mirrored")
    return best


def compare(wanted: dict[str, Any], folder: Path, labels: Mapping[str, str]) -> bool:
    worst, is_good = {False: 0.0, True: 0.0}, True
    arrays = {name: as_array(value) for name, value in wanted.items()}
    # Some gradients are zero but for rounding, such as that of the bias of attention's keys.
    sizes = [np.abs(a).max(initial=0) for name, a in arrays.items() if name.startswith("grad.")]
    noise = 1e-3 * float(np.median(np.nan_to_num(sizes or [0])))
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


def export(subject: Subject, form: str, folder: Path) -> tuple[Path, list[str], nn.Module]:
    """Gives the file, the names of its inputs, and the module that it must agree with."""
    module, example = copy.deepcopy((subject.module, subject.example))
    if form in ("onnx", "traced"):
        path, names = folder / "model.onnx", [f"x{i}" for i in range(len(example))]
        options: dict[str, Any] = {"dynamic_shapes": subject.dynamic, "verbose": False}
        if form == "traced":
            axes = {k: list(v) for k, v in zip(names, subject.dynamic or (), strict=False)}
            options = {"dynamo": False, "dynamic_axes": axes}
        torch.onnx.export(module.eval(), example, path, input_names=names, **options)
        return path, names, module  # the exporters fold batch norms, as in evaluation mode
    program = torch.export.export(module, example, dynamic_shapes=subject.dynamic)
    if form == "decomposed":
        program = program.run_decompositions()
    torch.export.save(program, folder / "model.pt2")
    is_changed = form == "decomposed" and not subject.survives_decomposing
    names = [str(name) for name in program.graph_signature.user_inputs]
    return folder / "model.pt2", names, program.module() if is_changed else subject.module


def check(subject: Subject, form: str, folder: Path) -> bool:
    """An ONNX file renames and folds weights, so its gradients are by the inputs alone."""
    folder.mkdir(parents=True, exist_ok=True)
    target, names, oracle = export(subject, form, folder)
    by = [name for name, value in zip(names, subject.example, strict=True) if is_real(value)]
    if target.suffix == ".pt2" and any(p.requires_grad for p in oracle.parameters()):
        by.append("parameters")
    asked = ["--grad", ",".join(by)] if by else []
    if subject.further:
        cotan("build", target, *asked, "-o", folder / "built")
        target = folder / "built"
    is_good, got, labels = True, folder / "got", subject.labels or {}
    for inputs in (subject.example, *subject.further):
        named = dict(zip(names, inputs, strict=True))
        wanted, seeds = expectations(copy.deepcopy(oracle), named, by)
        options = [f"--seed={save(folder / f'seed{i}.npy', s)}" for i, s in enumerate(seeds)]
        options += [f"--input={save(folder / f'{k}.npy', v)}" for k, v in named.items()]
        cotan("run", target, *asked, *options, "--output", got)
        agrees = compare(wanted, got, labels)
        if not agrees and by and any(isinstance(m, nn.ReLU) for m in oracle.modules()):
            agrees = compare(on_nearest_sides(oracle, named, by, got), got, labels)
        is_good &= agrees
    return is_good


def passes(subject: Subject, form: str, folder: Path) -> bool:
    try:
        is_good = check(subject, form, folder)
    except Exception as error:  # the other subjects should still run
        print(f"  {type(error).__name__}: {str(error)[:300]}", flush=True)
        return False
    if is_good:
        shutil.rmtree(folder)
    return is_good


def main(subjects: Mapping[str, Callable[[], Subject]]) -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path, help="keeps the files of what fails")
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(subjects)}; all by default")
    parser.add_argument("--form", choices=FORMS, action="append", help=str(FORMS))
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    failed = []
    for name in args.names or subjects:
        torch.manual_seed(0)
        subject = subjects[name]()
        for form in args.form or subject.forms:
            print(f"{name}, {form}", flush=True)
            if not passes(subject, form, args.folder / name / form):
                failed.append(f"{name}, {form}")
    print(*(f"failed: {name}" for name in failed), sep="\n")
    return len(failed) > 0
