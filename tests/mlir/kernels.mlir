// Which structured ops become kernels, and which a function with loops.
// RUN: cotan opt %s | FileCheck %s
#rows = {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}

// Two ops that need the same two sizes to agree check that once.
// CHECK-LABEL: func.func @sum
// CHECK:         cotan.fail
// CHECK-NOT:     {{cotan.fail|call}}
// CHECK:         }) {imm = 1}
// CHECK-NOT:     {{cotan.fail|call}}
// CHECK:         }) {imm = 3}
func.func @sum(%a: tensor<?x4xf32>, %r: tensor<?xf32>) -> tensor<?xf32> {
  %sum = linalg.reduce { arith.addf } ins(%a : tensor<?x4xf32>) outs(%r : tensor<?xf32>) dimensions = [1]
  %most = linalg.reduce { arith.maximumf } ins(%a : tensor<?x4xf32>) outs(%sum : tensor<?xf32>) dimensions = [1]
  return %most : tensor<?xf32>
}

// CHECK-LABEL: func.func @recurrence
// CHECK:         call @recurrence.generic
// CHECK:       func.func private @recurrence.generic({{.*}}cotan.summary = "computes"
func.func @recurrence(%a: tensor<3x4xf32>, %r: tensor<3xf32>) -> tensor<3xf32> {
  %y = linalg.generic #rows ins(%a : tensor<3x4xf32>) outs(%r : tensor<3xf32>) {
  ^bb0(%e: f32, %state: f32):
    %next = arith.divf %e, %state : f32
    linalg.yield %next : f32
  } -> tensor<3xf32>
  return %y : tensor<3xf32>
}
