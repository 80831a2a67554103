// Two directions at once, for a scalar, a memref, a tensor and a vector: f = s * m[1] * t[0] * v[1].
// EXPECT: 105 42 210 420 70 140 42 84 30 60
#dup = #enzyme<activity enzyme_dup>
#active = #enzyme<activity enzyme_active>

func.func @f(%s: f64, %m: memref<?xf64>, %t: tensor<?xf64>, %v: vector<2xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %a = affine.load %m[1] : memref<?xf64>
  %b = tensor.extract %t[%c0] : tensor<?xf64>
  %c = vector.extract %v[1] : f64 from vector<2xf64>
  %sa = arith.mulf %s, %a : f64
  %bc = arith.mulf %b, %c : f64
  %y = arith.mulf %sa, %bc : f64
  return %y : f64
}

func.func @main() -> (f64, f64, f64, f64, f64, f64, f64, f64, f64, f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f64
  %s = arith.constant 2.0 : f64
  %three = arith.constant 3.0 : f64
  %five = arith.constant 5.0 : f64
  %v = arith.constant dense<[0.0, 7.0]> : vector<2xf64>
  %t = tensor.splat %five[%c1] : tensor<?xf64>
  %m = memref.alloca(%c2) : memref<?xf64>
  %dm = memref.alloca(%c2) : memref<2x?xf64>
  linalg.fill ins(%three : f64) outs(%m : memref<?xf64>)
  linalg.fill ins(%zero : f64) outs(%dm : memref<2x?xf64>)

  %ds = arith.constant dense<[1.0, 0.0]> : tensor<2xf64>
  %dv = arith.constant dense<0.0> : vector<2x2xf64>
  %fixed = arith.constant dense<[[0.0], [1.0]]> : tensor<2x1xf64>
  %dt = tensor.cast %fixed : tensor<2x1xf64> to tensor<2x?xf64>
  %dy = enzyme.fwddiff @f(%s, %ds, %m, %dm, %t, %dt, %v, %dv) {
    activity = [#dup, #dup, #dup, #dup], ret_activity = [#enzyme<activity enzyme_dupnoneed>], width = 2
  } : (f64, tensor<2xf64>, memref<?xf64>, memref<2x?xf64>, tensor<?xf64>, tensor<2x?xf64>, vector<2xf64>, vector<2x2xf64>) -> tensor<2xf64>

  %seeds = arith.constant dense<[1.0, 2.0]> : tensor<2xf64>
  %y, %gs, %gt, %gv = enzyme.autodiff @f(%s, %m, %dm, %t, %v, %seeds) {
    activity = [#active, #dup, #active, #active], ret_activity = [#active], width = 2
  } : (f64, memref<?xf64>, memref<2x?xf64>, tensor<?xf64>, vector<2xf64>, tensor<2xf64>)
      -> (f64, tensor<2xf64>, tensor<2x?xf64>, vector<2x2xf64>)

  %0 = tensor.extract %dy[%c0] : tensor<2xf64>
  %1 = tensor.extract %dy[%c1] : tensor<2xf64>
  %by_s = tensor.extract %gs[%c1] : tensor<2xf64>
  %3 = arith.addf %by_s, %y : f64
  %4 = memref.load %dm[%c0, %c1] : memref<2x?xf64>
  %5 = memref.load %dm[%c1, %c1] : memref<2x?xf64>
  %6 = tensor.extract %gt[%c0, %c0] : tensor<2x?xf64>
  %7 = tensor.extract %gt[%c1, %c0] : tensor<2x?xf64>
  %8 = vector.extract %gv[0, 1] : f64 from vector<2x2xf64>
  %9 = vector.extract %gv[1, 1] : f64 from vector<2x2xf64>
  return %0, %1, %y, %3, %4, %5, %6, %7, %8, %9 : f64, f64, f64, f64, f64, f64, f64, f64, f64, f64
}
