"""Runs each kernel of threads.cu. Those that end are compared with NumPy."""

import re
import sys
from pathlib import Path

import numpy as np

import driver

i = np.arange(128)
block, warp, segment = i // 64 * 64, i // 32 * 32, i // 8 * 8
WANTED = {
    "reverse": i ^ 63,
    "reverse_in_warp": i ^ 31,
    "butterfly": (i * (i % 64 % 3)).reshape(4, 32).sum(1).repeat(32),
    "shuffles": np.maximum(i - 1, segment)
    + 1000 * np.where(i % 8 < 6, i + 2, i)
    + 1000000 * (segment + 3),
    "polls": 8 + 100 * (warp == 32) + 1000 * np.where(block, 6, 64) + 100000 * (warp + 31),
    "histogram": 16 * (block + 30 + i % 4) + 10000 * (block + np.array([63, 61, 62])[i % 64 % 3]),
    "unused_padding": 3 * i + 36,
    "neighbouring_bytes": np.where(i < 32, 0x01010101, i),
    "atomics_of_all_blocks": i + 128 * (i < 2),
}

ptx = Path(sys.argv[1]).read_text()
driver.start()
for name in re.findall(r"\.entry (\w+)", ptx):
    x = i.astype("i4")
    print(f"{name}: ", end="", file=sys.stderr, flush=True)
    try:
        driver.launch(driver.load(ptx), name, 2, 64, x, driver.allocate(512))
        print("right" if np.array_equal(x, WANTED.get(name)) else x, file=sys.stderr)
    except driver.DriverError:
        driver.restart()
