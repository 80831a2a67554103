"""Runs lanes.c on the host (a shared library) and as PTX, and compares every bit."""

import ctypes
import sys
from pathlib import Path

import numpy as np

import driver

COUNT = 3001
random = np.random.default_rng(1)
numbers = [0.0, -0.0, 0.5, 1.5, 2.5, -2.5, 254.9, 1e-7, 65519, 65520, np.inf, -np.inf, np.nan]
numbers += list(random.normal(0, 30, 40))
with np.errstate(over="ignore"):
    pool = [np.array(numbers).astype(f"f{n}").view(f"u{n}").astype("u8") for n in (2, 4, 8)]
pool.append(
    np.array([(2**n + d) % 2**64 for n in (0, 7, 8, 15, 31, 63, 64) for d in (-1, 0)], "u8")
)
pool.append(random.integers(0, 2**64, 5000, "u8"))
words = np.array([random.choice(pool[i % len(pool)], 3) for i in range(COUNT)])

wanted = np.zeros((COUNT, 400), "u8")
pointers = [driver.host_range(array)[0] for array in (words, wanted)]
ctypes.CDLL(sys.argv[1]).lanes(*pointers, ctypes.c_long(COUNT))
driver.start()
for path in sys.argv[2:]:
    got = np.zeros_like(wanted)
    module = driver.load(Path(path).read_text())
    driver.launch(module, "lanes", -(-COUNT // 80), 80, words, got, ctypes.c_long(COUNT))
    for column in np.flatnonzero((got != wanted).any(0)):
        row = (got != wanted)[:, column].argmax()
        print(column, *map(hex, (*words[row], wanted[row, column], got[row, column])))
    print(f"{wanted.any(0).sum()} results, {(got != wanted).sum()} differences")
