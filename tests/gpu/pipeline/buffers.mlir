// Both operands of a product of 3452 x 2044 x 1024 get all their slots, though neither side is a
// multiple of a tile. The copies are spread among the mma.
// RUN: cotan opt %s --target cuda:sm_80 --passes=default --pipeline-depth 1 -o %t.plain
// RUN: cotan opt %s --target cuda:sm_80 --passes=default --pipeline-depth 3 -o %t.deep
// RUN: cat %t.plain %t.deep | FileCheck %s

// CHECK:      "cotan.shared"() {imm = [[#A:]],
// CHECK:      "cotan.shared"() {imm = [[#B:]],
// CHECK:      "cotan.shared"() {imm = [[#mul(A, 3)]],
// CHECK:      "cotan.shared"() {imm = [[#mul(B, 3)]],
// CHECK:      scf.for
// CHECK:        cotan.async_copy
// CHECK:        cotan.mma
// CHECK:        cotan.async_copy
// CHECK:        cotan.mma
// CHECK:        cotan.commit
// CHECK:        "cotan.wait"() {imm = 1}
// CHECK-NEXT:   cotan.barrier
// CHECK-NOT:    cotan.barrier
// CHECK:        scf.yield
func.func @product(%a: tensor<3452x1024xf16>, %b: tensor<1024x2044xf16>, %c: tensor<3452x2044xf32>) -> tensor<3452x2044xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<3452x1024xf16>, tensor<1024x2044xf16>) outs(%c : tensor<3452x2044xf32>) -> tensor<3452x2044xf32>
  return %r : tensor<3452x2044xf32>
}
