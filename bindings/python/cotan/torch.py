"""A compiled entry as a differentiable op of PyTorch's."""

import ctypes
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from . import _abi as abi
from ._abi import Array, Port
from ._model import Error, Model

__all__ = ["Op"]

_NOTHING = 64  # the address of an empty seed, since null asks for the default


def _as_tensor(port: Port, array: Array) -> Tensor:
    if port.dtype.code == abi.BFLOAT:
        return torch.from_numpy(array.view("i2")).view(torch.bfloat16)
    return torch.from_numpy(array)


def _state_of(model: Model) -> dict[str, Array]:
    changing = (name for name, port in model._weights.items() if port.role == abi.STATE)
    return {name: model.weight(name).copy() for name in changing}


@contextmanager
def _in_state(model: Model, earlier: dict[str, Array]) -> Iterator[None]:
    now = _state_of(model)
    try:
        for name, value in earlier.items():
            model.set_weight(name, value)
        yield
    finally:
        for name, value in now.items():
            model.set_weight(name, value)


class _Tape:
    """What a forward call kept. It serves one backward call."""

    def __init__(self, model: Model, inputs: Sequence[Any]) -> None:
        self._model, self._handle = model, ctypes.c_void_p()
        while model._dropped_tapes:
            model._c.discard(model._instance, model._dropped_tapes.pop())
        table = model._table("value", inputs)
        model._check(model._c.record_(model._instance, table, len(table), self._handle))
        # The collector may run in the middle of a call, so it only leaves a note.
        self._drop = weakref.finalize(self, model._dropped_tapes.append, self._handle)

    def gradients(self, seeds: Sequence[Tensor]) -> dict[str, Array]:
        model, dense = self._model, [abi.from_dlpack(seed.resolve_neg()) for seed in seeds]
        starts = (s.data + s.byte_offset if s.data else _NOTHING for s in dense)
        addresses = (ctypes.c_void_p * len(dense))(*starts)
        self._drop.detach()
        model._check(model._c.rewind_(model._instance, self._handle, addresses))
        return model._derivatives("grad")


class _Call(torch.autograd.Function):
    """Without a tape, the gradient runs the entry again, with the state that it had at first."""

    @staticmethod
    def forward(
        ctx: Any, model: Model, names: Sequence[str], records: bool, *values: Any
    ) -> tuple[Tensor, ...]:
        ctx.model, ctx.names, inputs = model, names, values[: len(model.input_names)]
        ctx.numbers = [None if isinstance(v, Tensor) else v for v in values]
        ctx.save_for_backward(*(v if isinstance(v, Tensor) else None for v in values))
        with model._lock:
            ctx.state = _state_of(model)
            ctx.tape = _Tape(model, inputs) if records else None
            results = model._results("value") if records else model._call("value", inputs)[0]
        device = next((v.device for v in inputs if isinstance(v, Tensor) and not v.is_cpu), "cpu")
        found = map(_as_tensor, model._ports("value", abi.RESULT), results)
        return tuple(result.to(device) for result in found)

    @staticmethod
    def backward(ctx: Any, *adjoints: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise Error("a compiled op has no second derivative in autograd; use --hvp")
        model = ctx.model
        saved = zip(ctx.saved_tensors, ctx.numbers, strict=True)
        inputs = [n if t is None else t for t, n in saved][: len(model.input_names)]
        results = zip(model._ports("value", abi.RESULT), adjoints, strict=True)
        seeds = [adjoint for port, adjoint in results if port.dtype.code in abi.REAL]
        with model._lock:
            tape, ctx.tape = ctx.tape, None
            if tape:
                gradients = tape.gradients(seeds)
            else:
                with _in_state(model, ctx.state):
                    _, gradients = model._call("grad", [*inputs, *seeds])
        ports = {port.names()[0]: port for port in model._ports("grad", abi.DERIVATIVE)}
        keys = (f"grad.{name}" for name in ctx.names)
        found = (_as_tensor(ports[k], gradients[k]) if k in ports else None for k in keys)
        pairs = zip(found, ctx.saved_tensors, strict=True)
        return (
            None,
            None,
            None,
            *(g if g is None or t is None else g.to(t.device) for g, t in pairs),
        )


class Op(nn.Module):
    """Calls `model` under autograd.

    Its parameters are the trainable weights that the gradient was compiled by. They share the
    model's memory, so an optimizer's steps reach the library.
    """

    def __init__(self, model: Model) -> None:
        super().__init__()
        ports = model._ports("grad", abi.DERIVATIVE)
        self.model = model
        self._variables = [port.names()[0].removeprefix("grad.") for port in ports]
        trainable = {k for k, port in model._weights.items() if port.role == abi.PARAMETER}
        self.weight_names = [name for name in self._variables if name in trainable]
        shared = (_as_tensor(model._weights[k], model.weight(k)) for k in self.weight_names)
        self.weights = nn.ParameterList(shared)
        self._addresses = [weight.data_ptr() for weight in self.weights]

    def forward(self, *inputs: Any, **named: Any) -> Any:
        names, values = self.model.input_names, self.model._in_order(inputs, named)
        for name, value in zip(names, values, strict=True):
            is_tracked = torch.is_grad_enabled() and getattr(value, "requires_grad", False)
            if is_tracked and name not in self._variables:
                raise Error(f"'{name}' requires a gradient; compile with it in grad=, or detach it")
        if self._addresses != [weight.data_ptr() for weight in self.weights]:
            raise Error("a parameter no longer shares the model's memory; change it in place")
        apply: Any = _Call.apply
        records = torch.is_grad_enabled() and hasattr(self.model._c, "record_")
        results = apply(self.model, [*names, *self.weight_names], records, *values, *self.weights)
        return results[0] if len(results) == 1 else results
