// A product with few rows has no blocks for the cache, and still takes its depth in runs.
// In one run, these sums of 2^19 terms would be off by 0.4 percent.
// RUN: cotan run %s --input 0.1 | awk '{ exit !($1 > 52420 && $1 < 52437) }'
func.func @main(%x: f32) -> f32 {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %tenths = tensor.splat %x : tensor<4x524288xf32>
  %ones = tensor.splat %one : tensor<524288x16xf32>
  %left = tensor.insert %one into %tenths[%c1, %c1] : tensor<4x524288xf32>
  %right = tensor.insert %x into %ones[%c1, %c1] : tensor<524288x16xf32>
  %zero = arith.constant dense<0.0> : tensor<4x16xf32>
  %y = linalg.matmul ins(%left, %right : tensor<4x524288xf32>, tensor<524288x16xf32>) outs(%zero : tensor<4x16xf32>) -> tensor<4x16xf32>
  %first = tensor.extract %y[%c1, %c1] : tensor<4x16xf32>
  return %first : f32
}
