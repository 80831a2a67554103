// What only the running program knows is checked there.
// RUN: cotan opt %s --passes=default --interpret --entry sizes --input 3 | grep -x 3
// RUN: not cotan opt %s --passes=default --interpret --entry sizes --input 4 2>&1 | FileCheck %s --check-prefix=SIZES
// RUN: cotan opt %s --passes=default --interpret --entry strides --input 1 | grep -x 1
// RUN: not cotan opt %s --passes=default --interpret --entry strides --input 2 2>&1 | FileCheck %s --check-prefix=STRIDES
// RUN: not cotan run %s --entry strides --input 2 2>&1 | FileCheck %s --check-prefix=STRIDES
!row = memref<2xf64, strided<[?]>>

func.func @sizes(%n: index) -> f64 {
  %one = arith.constant 1.0 : f64
  %zero = arith.constant dense<0.0> : tensor<f64>
  %a = tensor.splat %one[%n] : tensor<?xf64>
  %b = tensor.splat %one : tensor<3xf64>
  // SIZES: checks.mlir:[[@LINE+1]]:10: error: linalg.dot has sizes that do not agree
  %dot = linalg.dot ins(%a, %b : tensor<?xf64>, tensor<3xf64>) outs(%zero : tensor<f64>) -> tensor<f64>
  %y = tensor.extract %dot[] : tensor<f64>
  return %y : f64
}

func.func private @second(%m: memref<2xf64>) -> f64 {
  %y = affine.load %m[1] : memref<2xf64>
  return %y : f64
}

func.func @strides(%step: index) -> f64 {
  %one = arith.constant 1.0 : f64
  %m = memref.alloca() : memref<2xf64>
  %all = memref.alloca() : memref<4xf64>
  linalg.fill ins(%one : f64) outs(%m : memref<2xf64>)
  linalg.fill ins(%one : f64) outs(%all : memref<4xf64>)
  %shadow = memref.subview %all[0] [2] [%step] : memref<4xf64> to !row
  // STRIDES: checks.mlir:[[@LINE+1]]:9: error: enzyme.fwddiff needs each shadow to have the strides of its memref
  %dy = enzyme.fwddiff @second(%m, %shadow) {
    activity = [#enzyme<activity enzyme_dup>], ret_activity = [#enzyme<activity enzyme_dupnoneed>]
  } : (memref<2xf64>, !row) -> f64
  return %dy : f64
}
