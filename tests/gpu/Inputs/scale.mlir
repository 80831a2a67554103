// y = w x^2, and its sum.
func.func @main(%x: tensor<?xf32>, %w: tensor<f32>) -> (tensor<?xf32>, tensor<f32>) {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>, affine_map<(i) -> (i)>],
                       iterator_types = ["parallel"]}
      ins(%x, %w : tensor<?xf32>, tensor<f32>) outs(%x : tensor<?xf32>) {
  ^bb0(%a: f32, %b: f32, %old: f32):
    %square = arith.mulf %a, %a : f32
    %p = arith.mulf %square, %b : f32
    linalg.yield %p : f32
  } -> tensor<?xf32>
  %sum = linalg.reduce { arith.addf } ins(%y : tensor<?xf32>) outs(%zero : tensor<f32>) dimensions = [0]
  return %y, %sum : tensor<?xf32>, tensor<f32>
}
