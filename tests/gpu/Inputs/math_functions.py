"""Compares each math function on the emulated GPU with the C library's in long double."""

import ctypes
import subprocess
import sys
from pathlib import Path

import numpy as np

UNARY = """exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh
    atanh cbrt sqrt floor ceil trunc round roundeven erf erfc"""
BINARY = {"math.powf": "pow", "math.atan2": "atan2", "arith.remf": "fmod"}
FUNCTIONS = {f"math.{name}": name for name in UNARY.split()} | BINARY
TYPES = {"f32": np.float32, "f64": np.float64}
MOST_ULPS = 4
LIBM = ctypes.CDLL("libm.so.6")


def program(element, count):
    row, table = f"memref<{count}x{element}>", f"memref<{len(FUNCTIONS)}x{count}x{element}>"
    lines = [f"func.func @main(%x: {row}, %y: {row}) -> {table} {{"]
    lines += [f"%out = memref.alloc() : {table}", f"affine.parallel (%i) = (0) to ({count}) {{"]
    lines += [f"%a = memref.load %x[%i] : {row}", f"%b = memref.load %y[%i] : {row}"]
    for number, op in enumerate(FUNCTIONS):
        lines.append(f"%r{number} = {op} {'%a, %b' if op in BINARY else '%a'} : {element}")
        lines.append(f"affine.store %r{number}, %out[{number}, %i] : {table}")
    return "\n".join([*lines, "}", f"return %out : {table}", "}"])


@np.errstate(all="ignore")
def arguments(dtype):
    rng, info = np.random.default_rng(4), np.finfo(dtype)
    special = [0, np.inf, np.nan, 1, 0.5, 2.5, info.max, info.tiny, info.tiny / 8, 89.2, 710.3]
    special += [-x for x in special]
    spread = 2 ** rng.uniform(info.minexp, info.maxexp - 1, (2, 150)) * rng.choice(
        [-1, 1], (2, 150)
    )
    pairs = np.array([(x, y) for x in special for y in special[:5] + special[11:16]]).T
    parts = [pairs, spread, rng.uniform(-1, 1, (2, 150)), rng.uniform(-30, 30, (2, 150))]
    return np.concatenate(parts, axis=1).astype(dtype)


def reference(name, *columns):
    function = getattr(LIBM, name + "l")
    function.restype, function.argtypes = ctypes.c_longdouble, [ctypes.c_longdouble] * len(columns)
    return np.array([function(*map(float, row)) for row in zip(*columns, strict=True)])


@np.errstate(all="ignore")
def judge(x, y, results):
    """Gives the largest error of each function."""
    errors = {}
    for (op, name), found in zip(FUNCTIONS.items(), results, strict=True):
        wanted = reference(name, *([x, y] if op in BINARY else [x])).astype(x.dtype)
        is_same = (found == wanted) & (np.signbit(found) == np.signbit(wanted))
        is_same |= np.isnan(found) & np.isnan(wanted)
        ulps = np.where(is_same, 0, abs(found - wanted) / np.spacing(abs(wanted)))
        ulps[~is_same & (np.isnan(ulps) | (found == wanted))] = np.inf
        worst = ulps.argmax()
        assert ulps[worst] <= MOST_ULPS, (name, x[worst], y[worst], found[worst], wanted[worst])
        errors[name] = ulps[worst]
    return errors


def check(folder, element):
    x, y = arguments(TYPES[element])
    np.save(folder / "x.npy", x)
    np.save(folder / "y.npy", y)
    (folder / f"{element}.mlir").write_text(program(element, len(x)))
    command = f"cotan run {element}.mlir --input x.npy --input y.npy --output . --target cuda:sm_80"
    subprocess.run(command.split(), cwd=folder, check=True, stdout=subprocess.PIPE)
    print(element, judge(x, y, np.load(folder / "result0.npy")))


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for element in TYPES:
        check(Path(sys.argv[1]), element)
