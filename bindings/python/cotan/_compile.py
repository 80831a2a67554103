"""Runs `cotan build` on a file, or on a PyTorch module that it exports first."""

import os
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ._model import Error, Model


def _compiler() -> str:
    """The command that came with this package is ahead of the PATH, and a checkout's behind it."""
    packages = Path(__file__).resolve().parent.parent  # as PREFIX/lib/python3/site-packages
    is_installed = packages.parent.parent.name in ("lib", "lib64")
    own = is_installed and shutil.which(packages / "../../../bin/cotan")
    in_checkout = shutil.which(packages / "../../build/bin/cotan")
    found = os.environ.get("COTAN") or own or shutil.which("cotan") or in_checkout
    if not found:
        raise Error("cannot find the command `cotan`; put it on PATH, or its path in COTAN")
    return str(found)


def _export(model: Any, args: Any, kwargs: Any, dynamic_shapes: Any, path: Path) -> Path:
    import torch

    if not isinstance(model, torch.export.ExportedProgram):
        if args is None and kwargs is None:
            raise TypeError("a PyTorch module needs example inputs, as args= or kwargs=")
        args = () if args is None else args
        example = tuple(args) if isinstance(args, tuple | list) else (args,)
        model = torch.export.export(
            model, example, dict(kwargs or {}), dynamic_shapes=dynamic_shapes
        )
    torch.export.save(model, path)
    return path


def _build(*arguments: str | Path) -> str | None:
    """Gives the message of a failure."""
    command = [_compiler(), "build", *arguments]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace", check=False)
    if done.stderr and not done.returncode:
        warnings.warn(done.stderr.strip(), stacklevel=3)
    return (done.stderr.strip() or f"status {done.returncode}") if done.returncode else None


def compile(
    model: Any,
    args: Any = None,
    grad: Sequence[str] | None = None,
    target: str = "cpu",
    *,
    kwargs: Mapping[str, Any] | None = None,
    dynamic_shapes: Any = None,
    options: Sequence[str] = (),
) -> Model:
    """Compiles a path, an nn.Module or an ExportedProgram.

    `args` has a module's example inputs, or for source code the specs of `--arg`, as "x:in[n]".
    `grad` has the inputs and weights to differentiate by; by default the trainable weights, if any.
    `kwargs` and `dynamic_shapes` go to torch.export, and `options` to `cotan build`.
    """
    with tempfile.TemporaryDirectory(prefix="cotan-") as scratch:
        words = ["-o", f"{scratch}/out", "--target", target, *options]
        if isinstance(model, str | os.PathLike):
            path = Path(model).absolute()
            words += [f"--arg={spec}" for spec in args or () if isinstance(spec, str)]
        else:
            path = _export(model, args, kwargs, dynamic_shapes, Path(scratch, "model.pt2"))
        by = ["parameters"] if grad is None else [grad] if isinstance(grad, str) else grad
        failure = _build(path, *words, *(f"--grad={name}" for name in by))
        if failure and grad is None and "'parameters' names no" in failure:
            failure = _build(path, *words)
        if failure:
            raise Error(failure)
        return Model(f"{scratch}/out")
