// An index too deep to analyze counts as depending on every axis. The axis in lanes must not become
// one of the rows because of that, or each sum is added once for every column.
// RUN: cotan run %s --input 1,2,3,4,5,6,7,8 --input 0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,100 | FileCheck %s
// CHECK: 36 36 36 36 {{.*}}136
func.func @main(%table: tensor<8xf32>, %start: tensor<16xf32>) -> tensor<16xf32> {
  %steps = tensor.empty() : tensor<8xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(j, k) -> (k)>, affine_map<(j, k) -> (j)>],
                       iterator_types = ["parallel", "reduction"]}
      ins(%steps : tensor<8xf32>) outs(%start : tensor<16xf32>) {
  ^bb0(%unused: f32, %sum: f32):
    %five = arith.constant 5 : index
    %eight = arith.constant 8 : index
    %k0 = linalg.index 1 : index
    %m1 = arith.muli %k0, %five : index
    %k1 = arith.remui %m1, %eight : index
    %m2 = arith.muli %k1, %five : index
    %k2 = arith.remui %m2, %eight : index
    %m3 = arith.muli %k2, %five : index
    %k3 = arith.remui %m3, %eight : index
    %m4 = arith.muli %k3, %five : index
    %k4 = arith.remui %m4, %eight : index
    %m5 = arith.muli %k4, %five : index
    %k5 = arith.remui %m5, %eight : index
    %m6 = arith.muli %k5, %five : index
    %k6 = arith.remui %m6, %eight : index
    %m7 = arith.muli %k6, %five : index
    %k7 = arith.remui %m7, %eight : index
    %term = tensor.extract %table[%k7] : tensor<8xf32>
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  } -> tensor<16xf32>
  return %y : tensor<16xf32>
}
