func.func @spring(%x: tensor<?xf64>, %k: tensor<2xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?xf64>
  %stiffness = tensor.extract %k[%c0] : tensor<2xf64>
  %floor = tensor.extract %k[%c1] : tensor<2xf64>
  %energy = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %floor) -> f64 {
    %v = tensor.extract %x[%i] : tensor<?xf64>
    %square = arith.mulf %v, %v : f64
    %term = arith.mulf %stiffness, %square : f64
    %next = arith.addf %sum, %term : f64
    scf.yield %next : f64
  }
  return %energy : f64
}
