"""A library from `cotan build`, called through its one entry for all functions."""

import ctypes
import os
import re
import shutil
import tempfile
import threading
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from . import _abi as abi
from ._abi import Array, Port

AnyPath = str | os.PathLike[str]


class Error(RuntimeError):
    """What the compiler or a library refused, in its words."""


def _library_in(folder: Path, name: str | None) -> str:
    stems = [file.stem.removeprefix("lib") for file in sorted(folder.glob("lib*.so"))]
    stems = [s for s in stems if (folder / f"{s}.h").is_file() and name in (None, s)]
    if len(stems) > 1:
        raise Error(f"'{folder}' has several libraries; choose one of {stems} with name=")
    if not stems:
        raise Error(f"'{folder}' has no such shared library from `cotan build`")
    return stems[0]


def _bind(folder: Path, name: str) -> SimpleNamespace:
    header = (folder / f"{name}.h").read_text(errors="replace")
    prefixes = re.findall(r"^const cotan_library \*(\w+)_describe\(void\);$", header, re.MULTILINE)
    if not prefixes:
        raise Error(f"'{name}.h' is not a header from `cotan build`")
    library, functions = ctypes.CDLL(str(folder / f"lib{name}.so")), {}
    has_sweeps = hasattr(library, f"{prefixes[-1]}_record_")
    for word, types in (abi.SIGNATURES | (abi.SWEEPS if has_sweeps else {})).items():
        functions[word] = ctypes.CFUNCTYPE(*types)((f"{prefixes[-1]}_{word}", library))
    return SimpleNamespace(**functions)


def _one_or_all(results: Sequence[Array]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)


class Model:
    """A compiled entry with weights of its own. Calls from several threads take turns.

    Inputs are numbers, lists, NumPy arrays or DLPack tensors on the CPU, by position or by name.
    Results are new NumPy arrays: one alone, or several as a tuple. bfloat16 comes as its bits.
    """

    def __init__(self, folder: AnyPath, name: str | None = None) -> None:
        self.name = _library_in(Path(folder), name)
        # The loader knows libraries by their paths, so it would miss one that was built again.
        self._files = Path(tempfile.mkdtemp(prefix="cotan-"))
        weakref.finalize(self, shutil.rmtree, self._files, ignore_errors=True)
        for file in (f"lib{self.name}.so", f"{self.name}.h"):
            shutil.copy(Path(folder, file), self._files)
        self._c = _bind(self._files, self.name)
        about = self._c.describe().contents
        if about.version > abi.VERSION:
            raise Error(
                f"'{folder}' is a library of version {about.version}, and this cotan reads up to "
                f"version {abi.VERSION}; upgrade cotan, or build it again"
            )
        functions = about.functions[: about.function_count]
        self._functions = {f.name.decode(): f for f in functions}
        weights = about.weights[: about.weight_count]
        self._weights: dict[str, Port] = {name: w for w in weights for name in w.names()}
        self._lock, self._instance = threading.RLock(), ctypes.c_void_p()
        self._dropped_tapes: list[ctypes.c_void_p] = []
        stored = Path(folder, f"{self.name}.safetensors")
        self._check(self._c.create(self._instance, bytes(stored) if stored.exists() else None))
        weakref.finalize(self, self._c.destroy, self._instance)

    @property
    def input_names(self) -> list[str]:
        return [port.names()[0] for port in self._ports("value", abi.INPUT)]

    @property
    def weight_names(self) -> list[str]:
        return list(self._weights)

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        return _one_or_all(self._call("value", self._in_order(inputs, named))[0])

    def grad(self, /, *inputs: Any, seed: Any = None, **named: Any) -> tuple[Any, dict[str, Array]]:
        """The results, and the gradient by each name that was compiled.

        `seed` is the adjoint of the first floating-point result, or a tuple with an adjoint or None
        for each. By default the first has ones.
        """
        seeds = list(seed) if isinstance(seed, tuple) else [seed]
        seeds += [None] * (len(self._ports("grad", abi.SEED)) - len(seeds))
        results, gradients = self._call("grad", [*self._in_order(inputs, named), *seeds])
        return _one_or_all(results), {k.removeprefix("grad."): v for k, v in gradients.items()}

    def call(self, function: str, inputs: Mapping[str, Any]) -> dict[str, Array]:
        """Any function of the library, such as "jvp", with the names that its header has."""
        ports = self._ports(function, abi.INPUT, abi.SEED, abi.TANGENT)
        names = [port.names()[0] for port in ports]
        if unknown := set(inputs) - set(names):
            raise TypeError(f"'{function}' takes {names}, and not {sorted(unknown)}")
        results, derivatives = self._call(function, [inputs.get(name) for name in names])
        result_names = [port.names()[0] for port in self._ports(function, abi.RESULT)]
        return dict(zip(result_names, results, strict=True)) | derivatives

    def weight(self, name: str) -> Array:
        """The weight's own memory. A trainable one may be changed in place."""
        port = self._weights[name]
        with self._lock:
            array = self._found(self._c.weight(self._instance, port.name)).view(self)
        array.flags.writeable = port.role == abi.PARAMETER
        return array

    def set_weight(self, name: str, value: Any) -> None:
        port = self._weights[name]
        with self._lock:
            self._check(self._c.set_weight(self._instance, port.name, abi.tensor_for(port, value)))

    def set_threads(self, count: int) -> None:
        """How many threads a call may use. 0 is the default: all that the process may."""
        with self._lock:
            self._check(self._c.set_threads(self._instance, max(-1, min(count, 1 << 30))))

    def save(self, folder: AnyPath) -> None:
        """Writes the library, its header and the weights as they are now."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        with self._lock, tempfile.TemporaryDirectory(dir=folder) as draft:
            shutil.copytree(self._files, draft, dirs_exist_ok=True)
            if self._weights:
                stored = Path(draft, f"{self.name}.safetensors")
                self._check(self._c.save_weights(self._instance, bytes(stored)))
            for file in list(Path(draft).iterdir()):
                file.replace(Path(folder, file.name))

    def _check(self, status: int) -> None:
        if status:
            raise Error(self._c.error().decode(errors="replace"))

    def _found(self, pointer: Any) -> abi.Tensor:
        self._check(not pointer)
        tensor: abi.Tensor = pointer.contents
        return tensor

    def _ports(self, function: str, *roles: int) -> list[Port]:
        if function not in self._functions:
            raise Error(f"'{self.name}' was compiled without '{function}'")
        f = self._functions[function]
        ports = f.inputs[: f.input_count] + f.outputs[: f.output_count]
        return [port for port in ports if port.role in roles]

    def _in_order(self, inputs: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
        names = self.input_names
        if len(inputs) > len(names) or set(named) != set(names[len(inputs) :]):
            raise TypeError(f"'{self.name}' takes the inputs {names}, each once")
        return [*inputs, *(named[name] for name in names[len(inputs) :])]

    def _table(self, function: str, given: Sequence[Any]) -> Any:
        ports = self._ports(function, abi.INPUT, abi.SEED, abi.TANGENT)
        if len(given) != len(ports):
            raise TypeError(f"'{function}' takes {[port.names()[0] for port in ports]}")
        pointers = [
            abi.TensorPointer() if value is None else ctypes.pointer(abi.tensor_for(port, value))
            for port, value in zip(ports, given, strict=True)
        ]
        return (abi.TensorPointer * len(pointers))(*pointers)

    def _call(self, function: str, given: Sequence[Any]) -> tuple[list[Array], dict[str, Array]]:
        table = self._table(function, given)
        with self._lock:
            self._check(self._c.call(self._instance, function.encode(), table, len(table), None, 0))
            return self._results(function), self._derivatives(function)

    def _results(self, function: str) -> list[Array]:
        return [self._output(port) for port in self._ports(function, abi.RESULT)]

    def _derivatives(self, function: str) -> dict[str, Array]:
        derived = [(port, self._output(port)) for port in self._ports(function, abi.DERIVATIVE)]
        return {name: array for port, array in derived for name in port.names()}

    def _output(self, port: Port) -> Array:
        return self._found(self._c.output(self._instance, port.name)).view(self).copy()


def load(folder: AnyPath, name: str | None = None) -> Model:
    """Opens what `cotan build` or Model.save wrote. It needs no compiler."""
    return Model(folder, name)
