// Weights in the file's resources, as importers of models write them.
// EXPECT: 5

func.func @main() -> f64 {
  %w = arith.constant dense_resource<"layer.weight"> : tensor<2xf32>
  %zero = arith.constant dense<0.0> : tensor<f64>
  %dot = linalg.dot ins(%w, %w : tensor<2xf32>, tensor<2xf32>) outs(%zero : tensor<f64>) -> tensor<f64>
  %y = tensor.extract %dot[] : tensor<f64>
  return %y : f64
}

{-#
  dialect_resources: {
    builtin: {
      "layer.weight": "0x040000000000803F00000040"
    }
  },
  external_resources: { mlir_reproducer: { verify_each: true } }
#-}
