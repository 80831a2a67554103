"""Compiles product.cu with each planted fault, and says what running it gave."""

import ctypes
import subprocess
import sys
from pathlib import Path

import numpy as np

import driver

CLANG = "clang -O2 -S -o - --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_80 -w"
K = 104
a, b = np.random.default_rng(1).integers(-8, 8, (2, 16, K)).astype("f2")
driver.start()
for fault, padded in [(0, 0), *((fault, 1) for fault in range(7))]:
    flags = [f"-DFAULT={fault}", f"-DPADDED={padded}", Path(__file__).with_suffix(".cu")]
    ptx = subprocess.check_output([*CLANG.split(), *flags], text=True)
    c = np.zeros((16, 16), "f4")
    try:
        driver.launch(driver.load(ptx), "product", 1, 64, a, b, c, ctypes.c_int(K))
        outcome = "right" if (c == a.astype("f4") @ b.astype("f4").T).all() else "wrong"
    except driver.DriverError as error:
        outcome = error
        driver.restart()
    print(f"fault {fault}: {outcome}", file=sys.stderr)
