// The ops on tensors and variables with data are printed as they are read.
// RUN: cotan opt %s -o %t && cotan opt %t | diff %t - && FileCheck %s < %t
// RUN: cotan opt %s --interpret | FileCheck %s --check-prefix=RESULT --match-full-lines

// CHECK: llvm.mlir.global internal constant @pair("\00\00\80?\00\00\00@")
llvm.mlir.global internal constant @pair("\00\00\80\3F\00\00\00\40") : !llvm.array<8 x i8>

// CHECK: func.func private @sum(%0: tensor<?xf32>) -> tensor<f32> attributes {cotan.stays_apart}
func.func private @sum(%x: tensor<?xf32>) -> tensor<f32> attributes {cotan.stays_apart} {
  %true = arith.constant true
  %zero = arith.constant 0.0 : f32
  %n = "cotan.dim"(%x) : (tensor<?xf32>) -> i64
  %init = "cotan.splat"(%zero) : (f32) -> tensor<f32>
  // CHECK: "cotan.put"
  // CHECK-NEXT: }) {imm = 1} : (tensor<f32>, i64) -> tensor<f32>
  %sum = "cotan.kernel"(%init, %n) ({
  ^entry(%i: i64):
    %term = "cotan.extract"(%x, %true, %i) : (tensor<?xf32>, i1, i64) -> f32
    "cotan.put"(%term, %true) : (f32, i1) -> ()
  }) {imm = 1} : (tensor<f32>, i64) -> tensor<f32>
  return %sum : tensor<f32>
}

// RESULT: 3
func.func @main() -> f32 {
  %true = arith.constant true
  %two = arith.constant 2 : i64
  %p = llvm.mlir.addressof @pair : !llvm.ptr
  %x = "cotan.tensor_at"(%p, %two) : (!llvm.ptr, i64) -> tensor<?xf32>
  %sum = call @sum(%x) : (tensor<?xf32>) -> tensor<f32>
  %y = "cotan.extract"(%sum, %true) : (tensor<f32>, i1) -> f32
  return %y : f32
}
