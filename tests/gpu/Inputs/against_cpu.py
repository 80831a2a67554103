"""Runs MLIR functions or a model for a GPU and for the CPU on the same random inputs, and compares.

    against_cpu.py FILE FOLDER [--only F] [--value] [--tolerance T] [--pipelines N]
                   -- OPTIONS [-- OPTIONS]...

Each public function runs with its gradient by all floats, once for each set of options. A comment
`// sizes: 3 4` ahead of it gives its dynamic sizes in order. Integers are from 0 to 4. A
model runs with its gradient by all weights, and FILE.inputs has its parameters as MLIR would.
--pipelines adds to the first set every Nth combination of a schedule, an epilogue and a depth.
"""

import argparse
import itertools
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

TYPES = {"f16": "f2", "bf16": "V2", "f32": "f4", "f64": "f8", "i1": "?", "index": "i8"}
TOLERANCES = {"<f2": 2e-2, "|V2": 5e-2, "<f4": 2e-5, "<f8": 1e-12}
FUNCTION = re.compile(r"(?:// sizes:([ \d]*)\n)?func\.func @(\w+)\(([^)]*)\)")
PIPELINES = [
    [f"--pipeline-schedule={schedule}", f"--pipeline-epilogue={epilogue}", f"--pipeline-depth={n}"]
    for schedule, epilogue, n in itertools.product(
        ["load-first", "store-first", "tensor-core"], ["peeled", "predicated"], range(1, 6)
    )
]


def random_array(rng, shape, element):
    if "f" not in element:
        return rng.integers(0, 2 if element == "i1" else 5, shape).astype(
            TYPES.get(element) or f"i{int(element[1:]) // 8}"
        )
    values = rng.uniform(-1, 1, shape)
    if element == "bf16":
        return (np.asarray(values, "f4").view("u4") >> 16).astype("u2").view("V2")
    return np.asarray(values, TYPES[element])


def as_numbers(array):
    if array.dtype.kind == "V":
        return (array.view("u2").astype("u4") << 16).view("f4").astype("f8")
    return array.astype("f8")


def write_inputs(folder, sizes, parameters):
    rng, words, floats = np.random.default_rng(1), [], []
    for position, kind in enumerate(re.findall(r": (?:\w+<)?([\w?]+)", parameters)):
        *dims, element = re.split(r"(?<=[\d?])x", kind)
        shape = [sizes.pop(0) if dim == "?" else int(dim) for dim in dims]
        np.save(folder / f"input{position}.npy", random_array(rng, shape, element))
        words += ["--input", folder / f"input{position}.npy"]
        floats += [str(position)] if "f" in element else []
    return words, floats


def run(words, folder):
    subprocess.run(["cotan", "run", *words, "--output", folder], check=True, stdout=subprocess.PIPE)
    return {path.name: np.load(path) for path in sorted(folder.glob("*.npy"))}


def write_seeds(folder, results):
    names = {np.dtype(code): element for element, code in TYPES.items() if "f" in element}
    rng, words = np.random.default_rng(2), []
    for position in range(len(results)):
        result = results[f"result{position}.npy"]
        if result.dtype in names:
            path = folder / f"seed{position}.npy"
            np.save(path, random_array(rng, result.shape, names[result.dtype]))
            words += ["--seed", path]
    return words


def compare(label, wanted, found, tolerance):
    assert wanted and wanted.keys() == found.keys(), label
    for name, array in wanted.items():
        reference = as_numbers(array)
        scale = np.abs(reference[np.isfinite(reference)]).max(initial=0)
        bound = max(tolerance, TOLERANCES.get(array.dtype.str, 0)) * scale
        np.testing.assert_allclose(
            as_numbers(found[name]), reference, rtol=0, atol=bound, err_msg=f"{label}: {name}"
        )


def main():
    own, *variants = (part.split("\0") for part in "\0".join(sys.argv[1:]).split("\0--\0"))
    parser = argparse.ArgumentParser()
    parser.add_argument("file", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default=".*")
    parser.add_argument("--value", action="store_true")
    parser.add_argument("--tolerance", type=float, default=0)
    parser.add_argument("--pipelines", type=int)
    options = parser.parse_args(own)
    if options.pipelines:
        variants = [variants[0] + words for words in PIPELINES[:: options.pipelines]] + variants[1:]
    is_model = options.file.suffix != ".mlir"
    for sizes, name, parameters in (
        [("", options.file.stem, options.file.with_suffix(".inputs").read_text())]
        if is_model
        else FUNCTION.findall(options.file.read_text())
    ):
        if not re.fullmatch(options.only, name):
            continue
        folder = options.folder / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        inputs, floats = write_inputs(folder, [int(size) for size in sizes.split()], parameters)
        words = [options.file, *inputs] + ([] if is_model else ["--entry", name])
        floats += ["parameters"] if is_model else []
        wanted = run([*words, "--interpret"], folder / "value")
        if not options.value:
            words += ["--grad", ",".join(floats), *write_seeds(folder, wanted)]
            wanted = run([*words, "--interpret"], folder / "cpu")
        for number, variant in enumerate(variants):
            label = " ".join([name, *variant])
            compare(label, wanted, run(words + variant, folder / f"gpu{number}"), options.tolerance)
            print(f"{label}: {len(wanted)} tensors agree", flush=True)


if __name__ == "__main__":
    main()
