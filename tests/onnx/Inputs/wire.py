"""ONNX's messages as bytes, so that the tests need no package. Tags are those of onnx.proto."""

import struct
from collections.abc import Sequence

FLOAT, UINT8, INT64, BOOL, DOUBLE, FLOAT8 = 1, 2, 7, 9, 11, 17
FORMATS = {FLOAT: "f", UINT8: "B", INT64: "q", BOOL: "?", DOUBLE: "d", FLOAT8: "B"}


class Graph(bytes):
    """A GraphProto."""


class Reference(str):
    """The name of a float attribute of the enclosing function."""


Attribute = int | float | str | list[int] | Graph


def varint(number: int) -> bytes:
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(tag: int, *values: int | float | str | bytes) -> bytes:
    parts = []
    for value in values:
        if isinstance(value, int):
            parts.append(varint(tag << 3) + varint(value))
        elif isinstance(value, float):
            parts.append(varint(tag << 3 | 5) + struct.pack("<f", value))
        else:
            data = value.encode() if isinstance(value, str) else value
            parts.append(varint(tag << 3 | 2) + varint(len(data)) + data)
    return b"".join(parts)


def header(name: str, shape: Sequence[int], dtype: int) -> bytes:
    return field(1, *shape) + field(2, dtype) + field(8, name)


def tensor(name: str, shape: Sequence[int], values: Sequence[float], dtype: int = DOUBLE) -> bytes:
    data = struct.pack(f"<{len(values)}{FORMATS[dtype]}", *values)
    return header(name, shape, dtype) + field(9, data)


def ints(name: str, *values: int) -> bytes:
    return header(name, [len(values)], INT64) + field(7, *values)


def external(name: str, shape: Sequence[int], **entries: str) -> bytes:
    pairs = [field(1, key) + field(2, value) for key, value in entries.items()]
    return header(name, shape, DOUBLE) + field(13, *pairs) + field(14, 1)


def port(name: str, shape: Sequence[int | str], dtype: int = DOUBLE) -> bytes:
    dims = [field(2 if isinstance(size, str) else 1, size) for size in shape]
    return field(1, name) + field(2, field(1, field(1, dtype) + field(2, field(1, *dims))))


def attribute(name: str, value: Attribute) -> bytes:
    if isinstance(value, list):
        return field(1, name) + field(8, *value) + field(20, 7)
    tags = {float: (2, 1), int: (3, 2), str: (4, 3), Graph: (6, 5), Reference: (21, 1)}
    tag, kind = tags[type(value)]
    return field(1, name) + field(tag, value) + field(20, kind)


def node(text: str, **attributes: Attribute) -> bytes:
    """The text is "outputs = domain::Operator inputs", where "_" is an input that is left out."""
    outputs, rest = text.split(" = ")
    operator, *inputs = rest.split(" ")
    domain, _, operator = operator.rpartition("::")
    names = field(1, *(name.strip("_") for name in inputs)) + field(2, *outputs.split(" "))
    settings = field(5, *(attribute(*pair) for pair in attributes.items()))
    return names + field(4, operator) + field(7, domain) + settings


def graph(
    inputs: Sequence[bytes] | str, nodes: Sequence[bytes], outputs: str, *initializers: bytes
) -> Graph:
    if isinstance(inputs, str):
        inputs = [field(1, name) for name in inputs.split()]
    results = field(12, *(field(1, name) for name in outputs.split()))
    return Graph(field(1, *nodes) + field(5, *initializers) + field(11, *inputs) + results)


def function(name: str, nodes: Sequence[bytes], **defaults: Attribute) -> bytes:
    """It is local::NAME, from x to y."""
    settings = field(11, *(attribute(*pair) for pair in defaults.items()))
    ports = field(4, "x") + field(5, "y")
    return field(1, name) + ports + field(7, *nodes) + field(10, "local") + settings


def model(main: Graph, *functions: bytes, opset: int = 20) -> bytes:
    return field(1, 10) + field(7, main) + field(8, field(2, opset)) + field(25, *functions)
