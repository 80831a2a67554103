"""Writes .pt2 archives as torch.export.save does, without PyTorch."""

import json
import math
import struct
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Sizes = Sequence[int | str]  # a string is a sympy expression
DTYPES = {
    "i64": (5, "q"),
    "f32": (7, "f"),
    "f64": (8, "d"),
    "complex": (10, "f"),
    "bool": (12, "?"),
}
EXAMPLE_SIZE = 4


def symbol(name: str) -> str:
    return f"Symbol('{name}', positive=True, integer=True)"


def symbolic(size: int | str) -> Json:
    if isinstance(size, int):
        return {"as_int": size}
    return {"as_expr": {"expr_str": size, "hint": {"as_int": EXAMPLE_SIZE}}}


def meta(sizes: Sizes, dtype: str = "f32", strides: Sizes | None = None, offset: int = 0) -> Json:
    example = [size if isinstance(size, int) else EXAMPLE_SIZE for size in sizes]
    dense = [math.prod(example[i + 1 :]) for i in range(len(sizes))]
    return {
        "dtype": DTYPES[dtype][0],
        "sizes": [symbolic(size) for size in sizes],
        "strides": [symbolic(stride) for stride in strides or dense],
        "storage_offset": symbolic(offset),
        "requires_grad": True,
        "device": {"type": "cpu", "index": None},
        "layout": 7,
    }


@dataclass
class Tensor:
    name: str


def argument(value: Any) -> Json:
    if isinstance(value, Tensor):
        return {"as_tensor": {"name": value.name}}
    if isinstance(value, Graph):
        return {"as_graph": {"name": "inner", "graph": value.json}}
    if isinstance(value, list) and value and isinstance(value[0], Tensor):
        return {"as_tensors": [{"name": item.name} for item in value]}
    kinds = {bool: "bool", int: "int", float: "float", str: "string", list: "ints"}
    return {"as_none": True} if value is None else {f"as_{kinds[type(value)]}": value}


class Graph:
    def __init__(self) -> None:
        self.json: Json = {"inputs": [], "outputs": [], "nodes": [], "tensor_values": {}}

    def input(self, name: str, about: Json) -> Tensor:
        self.json["tensor_values"][name] = about
        self.json["inputs"].append(argument(Tensor(name)))
        return Tensor(name)

    def op(self, target: str, about: Json, *positional: Any, **named: Any) -> Tensor:
        """The k-th node is named after its operator and k, and comes from line 10 + k."""
        count = len(self.json["nodes"])
        result = Tensor(f"{target.split('.')[1]}_{count}")
        given = [*(("", value) for value in positional), *named.items()]
        frames = [("net.py", 10 + count), ("/lib/site-packages/torch/nn/functional.py", 1)]
        trace = "".join(f'File "{file}", line {line}, in f\n    code\n' for file, line in frames)
        self.json["tensor_values"][result.name] = about
        self.json["nodes"].append(
            {
                "target": f"torch.ops.{target}",
                "inputs": [{"name": k.rstrip("_"), "arg": argument(v)} for k, v in given],
                "outputs": [argument(result)],
                "metadata": {"stack_trace": trace},
            }
        )
        return result

    def giving(self, *results: Tensor) -> "Graph":
        self.json["outputs"] = [argument(result) for result in results]
        return self


class Program(Graph):
    def __init__(self) -> None:
        super().__init__()
        self.input_specs: list[Json] = []
        self.updates: list[Json] = []  # the specs of the first outputs
        self.ranges: Json = {}
        self.config: Json = {}
        self.files: dict[str, bytes] = {}
        self.schema = 8

    def user(self, name: str, about: Json) -> Tensor:
        self.input_specs.append({"user_input": {"arg": argument(Tensor(name))}})
        return self.input(name, about)

    def weight(self, name: str, about: Json, elements: Sequence[float], kind: str) -> Tensor:
        """Weights with the same elements share a file."""
        letter = next(letter for code, letter in DTYPES.values() if code == about["dtype"])
        content = struct.pack(f"<{len(elements)}{letter}", *elements)
        file = next((k for k, v in self.files.items() if v == content), f"w{len(self.files)}")
        node = f"weight_{len(self.config)}"
        self.files[file] = content
        self.config[name] = {"path_name": file, "use_pickle": False, "tensor_meta": about}
        self.input_specs.append({kind: {"arg": {"name": node}, f"{kind}_name": name}})
        return self.input(node, about)

    def save(self, path: Path) -> None:
        results = [{"user_output": {"arg": a}} for a in self.json["outputs"][len(self.updates) :]]
        signature = {"input_specs": self.input_specs, "output_specs": self.updates + results}
        program = {
            "graph_module": {"graph": self.json, "signature": signature},
            "range_constraints": self.ranges,
            "schema_version": {"major": self.schema, "minor": 0},
        }
        config = json.dumps({"config": self.config})
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("root/models/model.json", json.dumps(program))
            archive.writestr("root/data/weights/model_weights_config.json", config)
            for name, content in self.files.items():
                archive.writestr(f"root/data/weights/{name}", content)
