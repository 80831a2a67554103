// Four equal elements share the derivative of their maximum evenly, also in a loop and in a callee.
// Of each of two rounds, x has three of the four.
// EXPECT: 4 1.5 1.5

func.func private @largest(%row: tensor<5xf64>) -> f64 {
  %low = arith.constant dense<0xFFF0000000000000> : tensor<f64>
  %most = linalg.reduce { arith.maximumf } ins(%row : tensor<5xf64>) outs(%low : tensor<f64>) dimensions = [0]
  %0 = tensor.extract %most[] : tensor<f64>
  %cell = memref.alloca() : memref<f64>
  memref.store %0, %cell[] : memref<f64>
  %1 = memref.load %cell[] : memref<f64>
  return %1 : f64
}

func.func @f(%x: f64) -> f64 {
  %zero = arith.constant 0.0 : f64
  %two = arith.constant 2.0 : f64
  %total = affine.for %i = 0 to 2 iter_args(%sum = %zero) -> f64 {
    %row = tensor.from_elements %x, %x, %zero, %x, %two : tensor<5xf64>
    %most = func.call @largest(%row) : (tensor<5xf64>) -> f64
    %next = arith.addf %sum, %most : f64
    affine.yield %next : f64
  }
  return %total : f64
}

func.func @main() -> (f64, f64, f64) {
  %x = arith.constant 2.0 : f64
  %one = arith.constant 1.0 : f64
  %value, %reverse = enzyme.autodiff @f(%x, %one) {
    activity = [#enzyme<activity enzyme_active>], ret_activity = [#enzyme<activity enzyme_active>]
  } : (f64, f64) -> (f64, f64)
  %forward = enzyme.fwddiff @f(%x, %one) {
    activity = [#enzyme<activity enzyme_dup>], ret_activity = [#enzyme<activity enzyme_dupnoneed>]
  } : (f64, f64) -> f64
  return %value, %reverse, %forward : f64, f64, f64
}
