// The largest tiles: what their code has, that it spills nothing, and that no banks conflict.
// REQUIRES: numpy, ptxas
// DEFINE: %{build} = cotan build %s --entry large --remarks -o %t
// RUN: rm -rf %t && %{build} --target cuda:sm_90 --emit ptx,cubin 2>&1 | FileCheck %s --check-prefix=USAGE
// RUN: cat %t/*product*.ptx | FileCheck %s --implicit-check-not=ld.global
// RUN: %{build} --target hip:gfx906 --emit hsaco 2>&1 | FileCheck %s --check-prefix=USAGE
// RUN: llvm-objdump -d %t/*product*.hsaco | FileCheck %s --check-prefix=AMD --implicit-check-not=flat_load
// USAGE: 'product_{{[0-9]+}}' has {{[0-9]+}} registers, 0 bytes of spills
// CHECK-DAG: cp.async.cg.shared.global {{.*}}, 16
// CHECK-DAG: ldmatrix.sync.aligned.m8n8.x4.trans
// CHECK-DAG: mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
// AMD-DAG: global_load_dwordx4
// AMD-DAG: ds_read_b128
func.func @large(%a: tensor<3452x2044xf16>, %b: tensor<2044x1024xf16>, %c: tensor<3452x1024xf32>) -> tensor<3452x1024xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<3452x2044xf16>, tensor<2044x1024xf16>) outs(%c : tensor<3452x1024xf32>) -> tensor<3452x1024xf32>
  return %r : tensor<3452x1024xf32>
}

// DEFINE: %{compare} = %emulated COTAN_PTXAS= COTAN_EMULATOR_TRACE=1 COTAN_GPU_TILE=128x128 %numpy %S/Inputs/against_cpu.py
// RUN: %{compare} %S/products.mlir %t --only 'odd|halves' -- --target cuda:sm_80 2>&1 | FileCheck %s --check-prefix=BANKS
// RUN: %{compare} %S/products.mlir %t --only odd --tolerance 1e-3 -- --target cuda:sm_80 --tf32 2>&1 | FileCheck %s --check-prefix=BANKS
// BANKS: launch cotan_product{{.*}} block=256
// BANKS-NOT: bank_conflicts={{[1-9]}}

// LLVM writes a loop of four rounds out. Each round must still multiply before the next one loads.
// RUN: cotan build %s --entry short --target hip:gfx906 --remat off --remarks -o %t 2>&1 | FileCheck %s --check-prefix=USAGE
func.func @short(%a: tensor<128x64xf32>, %b: tensor<64x784xf32>) -> tensor<128x784xf32> {
  %zero = arith.constant dense<0.0> : tensor<128x784xf32>
  %r = linalg.matmul ins(%a, %b : tensor<128x64xf32>, tensor<64x784xf32>) outs(%zero : tensor<128x784xf32>) -> tensor<128x784xf32>
  return %r : tensor<128x784xf32>
}
