"""Checks the layouts of ldmatrix and mma against MLIR's, which lowers products of whole tiles."""

import re
import subprocess

import numpy as np

import driver

KERNEL = """
#s = affine_map<(m, n, k) -> (m, n)>
!a = memref<16x{k}x{t}, {shared}>
!b = memref<{b_shape}x{t}, {shared}>
!c = memref<16x8x{sum}>
memref.global "private" @a : !a {{alignment = 16}}
memref.global "private" @b : !b {{alignment = 16}}
func.func @product(%a_in: memref<16x{k}x{t}>, %b_in: memref<{b_shape}x{t}>, %c: !c) {{
  %0 = arith.constant 0 : index
  %pad = arith.constant 0.0 : {t}
  %sum_pad = arith.constant 0.0 : {sum}
  %a = memref.get_global @a : !a
  %b = memref.get_global @b : !b
  %lane = nvvm.read.ptx.sreg.laneid : i32
  %zero = arith.constant 0 : i32
  %is_first = arith.cmpi eq, %lane, %zero : i32
  scf.if %is_first {{
    linalg.copy ins(%a_in : memref<16x{k}x{t}>) outs(%a : !a)
    linalg.copy ins(%b_in : memref<{b_shape}x{t}>) outs(%b : !b)
  }}
  nvvm.barrier0
  %x = vector.transfer_read %a[%0, %0], %pad {{in_bounds = [true, true]}} : !a, vector<16x{k}x{t}>
  %y = vector.transfer_read %b[%0, %0], %pad
    {{in_bounds = [true, true], permutation_map = affine_map<(i, j) -> ({b_order})>}}
    : !b, vector<8x{k}x{t}>
  %z = vector.transfer_read %c[%0, %0], %sum_pad {{in_bounds = [true, true]}}
    : !c, vector<16x8x{sum}>
  %d = vector.contract {{iterator_types = ["parallel", "parallel", "reduction"],
    indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, #s]}}
    %x, %y, %z : vector<16x{k}x{t}>, vector<8x{k}x{t}> into vector<16x8x{sum}>
  vector.transfer_write %d, %c[%0, %0] {{in_bounds = [true, true]}} : vector<16x8x{sum}>, !c
  return
}}
"""
SHARED = "#gpu.address_space<workgroup>"
LOWER = """--convert-linalg-to-loops --lower-affine --convert-scf-to-cf --convert-nvgpu-to-nvvm
  --convert-vector-to-llvm --finalize-memref-to-llvm
  --convert-func-to-llvm=use-bare-ptr-memref-call-conv --convert-arith-to-llvm --convert-cf-to-llvm
  --convert-ub-to-llvm --reconcile-unrealized-casts"""


def run(command, text):
    return subprocess.check_output(command.split(), input=text, text=True)


def compiled(text):
    if "bf16" in text:  # MLIR lowers only f16, which has the same layout
        return compiled(text.replace("bf16", "f16")).replace(".f16.f16.", ".bf16.bf16.")
    text = run("mlir-opt --convert-vector-to-gpu=use-nvgpu --cse", text).replace(SHARED, "3")
    assert "nvgpu.ldmatrix" in text
    lane = "%own = nvvm.read.ptx.sreg.laneid : i32\n\\1 = arith.index_cast %own : i32 to index"
    text = re.sub(r"(%\w+) = gpu.lane_id", lane, text)
    text = text.replace("{mmaShape", "{tf32Enabled, mmaShape") if "16x8xf32, 3" in text else text
    text = run("mlir-translate --mlir-to-llvmir", run(f"mlir-opt {LOWER}", text))
    return run("llc -mtriple=nvptx64 -mcpu=sm_80", text.replace("define", "define ptx_kernel"))


def stored(array, name):
    if name == "bf16":
        return (array.astype("f4").view("u4") >> 16).astype("u2")
    return array.astype({"f16": "f2", "f32": "f4"}[name])


random = np.random.default_rng(1)
driver.start()
for t, total, k, transposes in [
    ("f16", "f16", 16, False),
    ("f16", "f32", 16, True),
    ("f16", "f32", 8, False),
    ("bf16", "f32", 16, False),
    ("f32", "f32", 8, False),
]:
    shape, order = (f"{k}x8", "j, i") if transposes else (f"8x{k}", "i, j")
    ptx = compiled(KERNEL.format(t=t, sum=total, k=k, b_shape=shape, b_order=order, shared=SHARED))
    a, b, c = (random.integers(-9, 9, size) for size in ((16, k), (8, k), (16, 8)))
    got = stored(c, total)
    b_stored = stored(b.T.copy() if transposes else b, t)
    driver.launch(driver.load(ptx), "product", 1, 32, stored(a, t), b_stored, got)
    used = [word for word in ptx.split() if word.startswith("mma") or ".trans" in word]
    print(*used, "right" if (got == a @ b.T + c).all() else "wrong")
