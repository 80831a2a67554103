"""A compiled entry as a differentiable op of PyTorch's."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from . import _abi as abi
from ._abi import Array, Port
from ._model import Error, Model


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


class _Call(torch.autograd.Function):
    """The gradient runs the entry again, with the buffers and the seed that it had at first."""

    @staticmethod
    def forward(ctx: Any, model: Model, names: Sequence[str], *values: Any) -> tuple[Tensor, ...]:
        ctx.model, ctx.names = model, names
        ctx.numbers = [None if isinstance(v, Tensor) else v for v in values]
        ctx.save_for_backward(*(v if isinstance(v, Tensor) else None for v in values))
        with model._lock:
            ctx.state = _state_of(model)
            results, _ = model._call("value", values[: len(model.input_names)])
        return tuple(map(_as_tensor, model._ports("value", abi.RESULT), results))

    @staticmethod
    def backward(ctx: Any, *adjoints: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise Error("a compiled op has no second derivative in autograd; use --hvp")
        model = ctx.model
        saved = zip(ctx.saved_tensors, ctx.numbers, strict=True)
        inputs = [n if t is None else t for t, n in saved][: len(model.input_names)]
        results = zip(model._ports("value", abi.RESULT), adjoints, strict=True)
        seeds = [adjoint for port, adjoint in results if port.dtype.code in abi.REAL]
        with model._lock, _in_state(model, ctx.state):
            _, gradients = model._call("grad", [*inputs, *seeds])
        ports = {port.names()[0]: port for port in model._ports("grad", abi.DERIVATIVE)}
        keys = (f"grad.{name}" for name in ctx.names)
        found = (_as_tensor(ports[k], gradients[k]) if k in ports else None for k in keys)
        return None, None, *found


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
        results = apply(self.model, [*names, *self.weight_names], *values, *self.weights)
        return results[0] if len(results) == 1 else results
