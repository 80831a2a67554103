// A library's input, whose lines say what they must be.
// RUN: cotan explain %s --grad x --json | %python %S/Inputs/marks.py | FileCheck %s
// CHECK:      library: 7 lines agree
// CHECK-NEXT: reverse main

func.func @main(%x: tensor<128x128xf32>, %k: tensor<128x128xf32>) -> tensor<128x128xf32> {
  %zero = arith.constant dense<0.0> : tensor<128x128xf32>
  %scale = math.exp %k : tensor<128x128xf32>  // is: constant
  %p = linalg.matmul ins(%x, %k : tensor<128x128xf32>, tensor<128x128xf32>) outs(%zero : tensor<128x128xf32>) -> tensor<128x128xf32>  // is: active saved 65536
  %q = arith.addf %p, %p : tensor<128x128xf32>  // is: active recomputed 0
  %r = arith.mulf %q, %q : tensor<128x128xf32>  // is: active not saved
  %s = arith.mulf %p, %r : tensor<128x128xf32>  // is: active not saved recomputed
  %t = linalg.map ins(%s, %scale : tensor<128x128xf32>, tensor<128x128xf32>) outs(%zero : tensor<128x128xf32>) (%a: f32, %b: f32, %out: f32) {
    %c = arith.mulf %b, %b : f32  // is: constant
    %d = arith.mulf %a, %c : f32  // is: active
    linalg.yield %d : f32
  }
  return %t : tensor<128x128xf32>
}
