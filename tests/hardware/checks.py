"""The checks of `make test-gpu`. Each calls libraries of the kit, and tells how fast they are."""

import ctypes
import gzip
import json
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import cases  # isort: skip, since it extends the path
import against_cpu
import corpus
import cotan
import math_functions
import numpy as np
import torch
from cotan import _abi as abi
from cotan.torch import Op
from torch import Tensor

import driver

PEER = "cuda" if torch.cuda.is_available() else "cpu"
ON_CUDA = 2


def median_ms(call: Callable[[], object]) -> float:
    """The first round warms up, and tells how many calls take a tenth of a second."""
    times, count = [], 1
    for _ in range(1 if PEER == "cpu" else 7):
        driver.call("cuCtxSynchronize")
        start = time.perf_counter()
        for _ in range(count):
            call()
        driver.call("cuCtxSynchronize")
        times.append((time.perf_counter() - start) / count)
        count = min(200, 1 + int(0.1 / times[-1]))
    return 1e3 * statistics.median(times[-5:])


class Call:
    """A function of a library, with all its tensors in the device's memory."""

    def __init__(self, model: cotan.Model, function: str, inputs: list, outputs: list) -> None:
        self.model, self.function, self.count = model, function.encode(), len(inputs)
        self.arrays = [array.detach().cpu().contiguous() for array in inputs + outputs]
        self.tensors = [self.upload(array) for array in self.arrays]
        pointers = [ctypes.pointer(tensor) for tensor in self.tensors]
        self.inputs = (abi.TensorPointer * len(inputs))(*pointers[: self.count])
        self.outputs = (abi.TensorPointer * len(outputs))(*pointers[self.count :])

    def __del__(self) -> None:
        for tensor in self.tensors:
            driver.cuda.cuMemFree_v2(ctypes.c_uint64(tensor.data))

    @staticmethod
    def bytes_of(array: Tensor) -> tuple:
        return ctypes.c_void_p(array.data_ptr()), ctypes.c_size_t(array.nbytes)

    def upload(self, array: Tensor) -> abi.Tensor:
        address = driver.allocate(max(1, array.nbytes))
        driver.call("cuMemcpyHtoD_v2", address, *self.bytes_of(array))
        code = abi.BFLOAT if array.dtype == torch.bfloat16 else 2 * array.is_floating_point()
        shape = (ctypes.c_int64 * array.ndim)(*array.shape)
        dtype = abi.DataType(code, 8 * array.itemsize, 1)
        return abi.Tensor(address.value, ON_CUDA, 0, array.ndim, dtype, shape)

    def __call__(self) -> None:
        tables = self.inputs, len(self.inputs), self.outputs, len(self.outputs)
        self.model._check(self.model._c.call(self.model._instance, self.function, *tables))

    def results(self) -> list[Tensor]:
        self()
        driver.call("cuCtxSynchronize")
        for array, tensor in list(zip(self.arrays, self.tensors, strict=True))[self.count :]:
            start, size = self.bytes_of(array)
            driver.call("cuMemcpyDtoH_v2", start, ctypes.c_uint64(tensor.data), size)
        return self.arrays[self.count :]


def unwritten(like: Tensor) -> Tensor:
    return torch.full_like(like, torch.nan)


def expect_close(name: str, got: Tensor, wanted: Tensor, tolerance: float) -> None:
    wanted = wanted.detach().cpu().double()
    error = (got.double() - wanted).norm() / wanted.norm()
    assert error <= tolerance, f"{name} is off by {error:.1e}"


def product(folder: Path, is_small: bool) -> str:
    """Sums of small integers are exact in every type, until the result is rounded."""
    case, model = cases.products(is_small)[folder.name], cotan.load(folder)
    odd = [(1, 1, 1), (33, 17, 5), (5, 9, 3000), (70, 136, 72)]
    large = [] if is_small else [(1001, 999, 1003), (4096, 4096, 4096)]
    for m, n, k in [case.shape] if case.shape else odd + large:
        a, b = (torch.randint(-3, 4, s, device=PEER).double() for s in ((m, k), (k, n)))
        a, b, wanted = (x.to(cases.TYPES[case.kind]) for x in (a, b, a @ b))
        call = Call(model, "value", [a, b], [unwritten(wanted)])
        assert torch.equal(call.results()[0], wanted.cpu()), f"wrong at {m} x {n} x {k}"
    a, b = torch.randn_like(a), torch.randn_like(b)  # zeros would let the GPU run faster
    ours = median_ms(Call(model, "value", [a, b], [wanted]))
    torch.backends.cuda.matmul.allow_tf32 = case.kind == "tf32"
    theirs = median_ms(partial(torch.matmul, a, b))
    torch.backends.cuda.matmul.allow_tf32 = False
    speeds = [2e-9 * m * n * k / ms for ms in (ours, theirs)]
    return f"{m} x {n} x {k}: {speeds[0]:.1f} TFLOP/s, cuBLAS {speeds[1]:.1f}"


def whole_model(folder: Path, is_small: bool) -> str:
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(folder, copy, dirs_exist_ok=True)
        weights = gzip.decompress((folder / "case.gz").read_bytes())
        Path(copy, "case.safetensors").write_bytes(weights)
        library = cotan.load(copy)
    model, x = cases.MODELS[folder.name](is_small)
    for name, parameter in model.named_parameters():
        library.set_weight(name, parameter)
    model, x = model.to(PEER), x.to(PEER)
    parameters = dict(model.named_parameters())
    names = [
        port.names()[0].removeprefix("grad.") for port in library._ports("grad", abi.DERIVATIVE)
    ]
    seed = torch.randn_like(model(x))

    def gradient() -> list[Tensor]:
        y = model(x)
        return [y, *torch.autograd.grad(y, [parameters[name] for name in names], seed)]

    wanted = gradient()
    value_call = Call(library, "value", [x], [unwritten(wanted[0])])
    grad_call = Call(library, "grad", [x, seed], list(map(unwritten, wanted)))
    expect_close("the value", value_call.results()[0], wanted[0], 1e-4)
    for label, got, reference in zip(["y", *names], grad_call.results(), wanted, strict=True):
        expect_close(label, got, reference, 1e-2)  # rounding moves a few inputs of relu across zero
    with torch.no_grad():
        value = f"value {median_ms(value_call):.2f} ms, PyTorch {median_ms(partial(model, x)):.2f}"
    return f"{value}; gradient {median_ms(grad_call):.2f} ms, PyTorch {median_ms(gradient):.2f}"


def remat(folder: Path, is_small: bool) -> str:
    """A few random points are repeated until they fill the GPU several times over."""
    kernel, points = corpus.BY_NAME[folder.name], 256
    copies = 2 if is_small else 4096 if kernel.sets == 1 else 2048
    dtype = {"f32": torch.float32, "f64": torch.float64}[kernel.type]
    x = (torch.rand(kernel.inputs, points, dtype=dtype) / 2 + 0.25).double().requires_grad_()
    k = (torch.rand(kernel.sets, kernel.constants, points, dtype=dtype) - 0.5).double()
    total = sum(kernel.formula(list(x), list(constants)) for constants in k)
    wanted = torch.autograd.grad(total.sum(), x)[0]

    def laid_out(rows: Tensor) -> Tensor:
        tiles, _, lanes = kernel.shape(1, points * copies)
        many = rows.detach().to(PEER, dtype).repeat(1, copies)
        return many.reshape(len(rows), tiles, lanes).transpose(0, 1).contiguous().cpu()

    inputs, sets = laid_out(x), torch.stack([laid_out(constants) for constants in k])
    results, times = [], []
    for mode in ("on", "off"):
        model = cotan.load(f"{folder}-{mode}")
        call = Call(model, "value", [inputs, sets, unwritten(inputs)], [unwritten(inputs)])
        results.append(call.results()[0])
        times.append(median_ms(call))
    assert torch.equal(*results), "--remat changes the results"
    expect_close("the gradient", results[0], laid_out(wanted), 1000 * torch.finfo(dtype).eps)
    return f"on {times[0]:.3f} ms, off {times[1]:.3f} ms"


def program(folder: Path, is_small: bool) -> str:
    """With tensors on the host."""
    model, call = cotan.load(folder), json.loads((folder / "call.json").read_text())
    given = [
        a.view("u2") if a.dtype.kind == "V" else a for a in np.load(folder / "given.npz").values()
    ]
    wanted = dict(np.load(folder / "wanted.npz"))
    results, found = model._call(call["function"], given)
    found |= {f"result{i}": result for i, result in enumerate(results)}
    found = {name: array.view(wanted[name].dtype) for name, array in found.items()}
    against_cpu.compare(folder.name, wanted, found, call["tolerance"])
    return f"{len(wanted)} tensors agree"


def autograd(folder: Path, is_small: bool) -> str:
    """PyTorch's own tensors, which a stream other than the library's is still computing."""
    op, shapes = Op(cotan.load(folder)), ((9, 37), (37, 9), (37,), ())
    with torch.cuda.stream(torch.cuda.Stream()) if PEER == "cuda" else nullcontext():
        leaves = [torch.randn(shape, device=PEER, requires_grad=True) for shape in shapes]
        for _ in range(3):  # the first rounds load kernels, which makes the device wait
            busy = torch.randn((8 if is_small else 8192,) * 2, device=PEER)
            late = (busy @ busy)[0, 0].cos()
            x, y, bias, scale = inputs = [leaf * late for leaf in leaves]
            results = op(*inputs), (x * y.T + bias).tanh() * scale
            got, wanted = (torch.autograd.grad((r * r).sum(), inputs) for r in results)
            for ours, theirs in [results, *zip(got, wanted, strict=True)]:
                assert ours.device == theirs.device
                expect_close("a tensor", ours.detach().cpu(), theirs, 1e-5)
    return "the value and the gradients agree"


def math(folder: Path, is_small: bool) -> str:
    x, y = math_functions.arguments(math_functions.TYPES[folder.name])
    errors = math_functions.judge(x, y, cotan.load(folder)(x, y))
    return f"{len(errors)} functions within {max(errors.values()):.0f} units in the last place"


def start() -> str:
    torch.manual_seed(1)
    torch.backends.cudnn.allow_tf32 = False
    driver.start()
    name = ctypes.create_string_buffer(100)
    driver.call("cuDeviceGetName", name, len(name), 0)
    warning = ", which has no GPU here, so the times mean nothing" * (PEER == "cpu")
    return f"{name.value.decode()}, against PyTorch {torch.__version__}{warning}"


BY_KIND = {"model": whole_model} | {
    f.__name__: f for f in (product, remat, program, autograd, math)
}
