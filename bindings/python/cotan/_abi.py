"""The C types of a built library, as its header has them, and tensors in those types."""

import ctypes as c
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
VERSION = 1
INPUT, SEED, TANGENT, RESULT, DERIVATIVE, PARAMETER, CONSTANT, STATE = range(8)
CPU, FLOAT, BFLOAT = 1, 2, 4
REAL = (FLOAT, BFLOAT)
DEFAULT_STREAMS = {2: 1, 10: 0}  # as DLPack numbers them, for CUDA and ROCm
KINDS = {
    0: "i",
    1: "u",
    FLOAT: "f",
    BFLOAT: "u",
    6: "b",
}  # NumPy has no bfloat16, so that is its bits
CODES = {kind: code for code, kind in KINDS.items() if code != BFLOAT}


class DataType(c.Structure):
    _fields_ = (("code", c.c_uint8), ("bits", c.c_uint8), ("lanes", c.c_uint16))

    def in_numpy(self) -> np.dtype[Any]:
        return np.dtype(f"{KINDS[self.code]}{self.bits // 8}")


class Tensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("device_type", c.c_int32),
        ("device_id", c.c_int32),
        ("ndim", c.c_int32),
        ("dtype", DataType),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )
    owner: object  # keeps the elements alive

    def view(self, owner: object) -> Array:
        """The elements in place. They must be dense, and live as long as `owner`."""
        shape, dtype = self.shape[: self.ndim] if self.ndim else [], self.dtype.in_numpy()
        size = int(np.prod(shape)) * dtype.itemsize
        if not size:
            return np.empty(shape, dtype)
        memory: Any = (c.c_char * size).from_address(self.data + self.byte_offset)
        memory.owner = owner
        return np.frombuffer(memory, dtype).reshape(shape)


class Port(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("aliases", c.POINTER(c.c_char_p)),
        ("role", c.c_int),
        ("dtype", DataType),
        ("rank", c.c_int32),
        ("shape", c.c_void_p),
        ("symbol", c.c_int64),
    )

    def names(self) -> list[str]:
        found = [self.name]
        while alias := self.aliases[len(found) - 1]:
            found.append(alias)
        return [name.decode(errors="surrogateescape") for name in found]


class Function(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("input_count", c.c_size_t),
        ("output_count", c.c_size_t),
        ("inputs", c.POINTER(Port)),
        ("outputs", c.POINTER(Port)),
    )


class Description(c.Structure):
    _fields_ = (
        ("version", c.c_int32),
        ("name", c.c_char_p),
        ("target", c.c_char_p),
        ("function_count", c.c_size_t),
        ("weight_count", c.c_size_t),
        ("symbol_count", c.c_size_t),
        ("functions", c.POINTER(Function)),
        ("weights", c.POINTER(Port)),
        ("symbols", c.c_void_p),
    )


TensorPointer = c.POINTER(Tensor)
_Tensors = c.POINTER(TensorPointer)
SIGNATURES: dict[str, tuple[Any, ...]] = {  # the result, then the parameters
    "create": (c.c_int, c.POINTER(c.c_void_p), c.c_char_p),
    "destroy": (None, c.c_void_p),
    "set_threads": (c.c_int, c.c_void_p, c.c_int),
    "error": (c.c_char_p,),
    "describe": (c.POINTER(Description),),
    "call": (c.c_int, c.c_void_p, c.c_char_p, _Tensors, c.c_size_t, _Tensors, c.c_size_t),
    "output": (TensorPointer, c.c_void_p, c.c_char_p),
    "weight": (TensorPointer, c.c_void_p, c.c_char_p),
    "set_weight": (c.c_int, c.c_void_p, c.c_char_p, TensorPointer),
    "save_weights": (c.c_int, c.c_void_p, c.c_char_p),
}
SWEEPS: dict[str, tuple[Any, ...]] = {  # of a library that has a gradient in two calls
    "record_": (c.c_int, c.c_void_p, _Tensors, c.c_size_t, c.POINTER(c.c_void_p)),
    "rewind_": (c.c_int, c.c_void_p, c.c_void_p, c.POINTER(c.c_void_p)),
    "discard": (None, c.c_void_p, c.c_void_p),
}
_capsule_pointer = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(
    ("PyCapsule_GetPointer", c.pythonapi)
)


def from_dlpack(value: Any) -> Tensor:
    if hasattr(value, "requires_grad"):  # PyTorch's, which may be a view or part of a graph
        value = value.detach().contiguous()
    device = value.__dlpack_device__()[0] if hasattr(value, "__dlpack_device__") else CPU
    stream = DEFAULT_STREAMS.get(device)  # which is then made to wait for the elements
    capsule = value.__dlpack__(stream=stream) if stream is not None else value.__dlpack__()
    tensor = Tensor.from_address(_capsule_pointer(capsule, b"dltensor"))
    tensor.owner = capsule  # is only borrowed, so it frees what it holds when it goes
    return tensor


def tensor_for(port: Port, value: Any) -> Tensor:
    """Arrays keep their type and, if dense, their memory. Numbers and lists are converted."""
    wanted, is_bfloat = port.dtype.in_numpy(), port.dtype.code == BFLOAT
    if not isinstance(value, np.ndarray | np.generic):
        if hasattr(value, "__dlpack__"):
            return from_dlpack(value)
        value = np.asarray(value)
        if wanted.kind == "f" or (not is_bfloat and np.array_equal(value.astype(wanted), value)):
            value = value.astype(wanted, casting="same_kind" if wanted.kind == "f" else "unsafe")
    array = np.require(value, requirements=("C", "A"))
    if array.dtype.kind not in CODES or not array.dtype.isnative:
        raise TypeError(f"'{port.names()[0]}' cannot be an array of {array.dtype}")
    dtype = DataType(CODES[array.dtype.kind], 8 * array.itemsize, 1)
    if is_bfloat and array.dtype == wanted:
        dtype = port.dtype
    shape = (c.c_int64 * array.ndim)(*array.shape)
    tensor = Tensor(array.ctypes.data, CPU, 0, array.ndim, dtype, shape)
    tensor.owner = array
    return tensor
