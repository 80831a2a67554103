// network.mlir: the summed squared error of a network with one hidden layer, for data_parallel.c.
#both = affine_map<(point, unit) -> (point, unit)>
#point = affine_map<(point, unit) -> (point)>
#unit = affine_map<(point, unit) -> (unit)>
#each = affine_map<(point) -> (point)>
#none = affine_map<(point) -> ()>

func.func @network(%points: tensor<?x2xf32>, %targets: tensor<?xf32>, %first: tensor<2x16xf32>,
                   %bias: tensor<16xf32>, %last: tensor<16xf32>) -> f32 {
  %axis = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %count = tensor.dim %points, %axis : tensor<?x2xf32>
  %no_sums = tensor.splat %zero[%count] : tensor<?x16xf32>
  %sums = linalg.matmul ins(%points, %first : tensor<?x2xf32>, tensor<2x16xf32>)
                        outs(%no_sums : tensor<?x16xf32>) -> tensor<?x16xf32>
  %no_guesses = tensor.splat %zero[%count] : tensor<?xf32>
  %guesses = linalg.generic {indexing_maps = [#both, #unit, #unit, #point],
                             iterator_types = ["parallel", "reduction"]}
      ins(%sums, %bias, %last : tensor<?x16xf32>, tensor<16xf32>, tensor<16xf32>)
      outs(%no_guesses : tensor<?xf32>) {
  ^bb0(%sum: f32, %shift: f32, %weight: f32, %guess: f32):
    %shifted = arith.addf %sum, %shift : f32
    %hidden = math.tanh %shifted : f32
    %part = arith.mulf %hidden, %weight : f32
    %more = arith.addf %guess, %part : f32
    linalg.yield %more : f32
  } -> tensor<?xf32>
  %no_error = arith.constant dense<0.0> : tensor<f32>
  %errors = linalg.generic {indexing_maps = [#each, #each, #none], iterator_types = ["reduction"]}
      ins(%guesses, %targets : tensor<?xf32>, tensor<?xf32>) outs(%no_error : tensor<f32>) {
  ^bb0(%guess: f32, %target: f32, %error: f32):
    %gap = arith.subf %guess, %target : f32
    %square = arith.mulf %gap, %gap : f32
    %more = arith.addf %error, %square : f32
    linalg.yield %more : f32
  } -> tensor<f32>
  %loss = tensor.extract %errors[] : tensor<f32>
  return %loss : f32
}
