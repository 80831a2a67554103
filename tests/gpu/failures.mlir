// A check that fails in a kernel ends the call with its message. What a GPU cannot do is refused.
// RUN: %emulated cotan run %s --entry checked --target cuda:sm_80 --input 1,4,9 | FileCheck %s
// CHECK: x_out: f32[3] 1 2 3
// RUN: not %emulated cotan run %s --entry checked --target cuda:sm_80 --input 1,-4,9 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FAILED
func.func @checked(%x: memref<3xf32>) {
  %zero = arith.constant 0.0 : f32
  affine.parallel (%i) = (0) to (3) {
    %a = memref.load %x[%i] : memref<3xf32>
    %fits = arith.cmpf oge, %a, %zero : f32
    // FAILED: failures.mlir:[[#@LINE+1]]:{{.*}}no real root
    cf.assert %fits, "no real root"
    %root = math.sqrt %a : f32
    memref.store %root, %x[%i] : memref<3xf32>
  }
  return
}

// RUN: not cotan build %s --entry wide --target hip:gfx942 -o %t 2>&1 | FileCheck %s --check-prefix=WIDE
// WIDE: error: this cannot run on hip:gfx942, since it uses a type that GPUs lack
func.func @wide(%x: tensor<3xf64>) -> tensor<3xf64> {
  %wide = arith.extf %x : tensor<3xf64> to tensor<3xf128>
  %square = arith.mulf %wide, %wide : tensor<3xf128>
  %r = arith.truncf %square : tensor<3xf128> to tensor<3xf64>
  return %r : tensor<3xf64>
}
