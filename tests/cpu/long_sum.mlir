// A sum of 2^24 floats is taken in blocks. In one run for each lane, it would be off by a percent.
// RUN: cotan run %s --input 0.1 | awk '{ exit !($1 > 1677711 && $1 < 1677732) }'
func.func @main(%x: f32) -> f32 {
  %all = tensor.splat %x : tensor<16777216xf32>
  %zero = arith.constant dense<0.0> : tensor<f32>
  %sum = linalg.reduce { arith.addf } ins(%all : tensor<16777216xf32>) outs(%zero : tensor<f32>) dimensions = [0]
  %y = tensor.extract %sum[] : tensor<f32>
  return %y : f32
}
