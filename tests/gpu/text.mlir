// The ops for GPUs read back as they are printed.
// RUN: cotan opt %s | cotan opt - | FileCheck %s

// CHECK: @kernel({{.*}} attributes {cotan.kernel, cotan.block = [32, 2, 1]}
func.func private @kernel(%p: !llvm.ptr) attributes {cotan.kernel, cotan.block = [32, 2, 1]} {
  // CHECK: "cotan.thread_id"() {imm = 1} : () -> i32
  %y = "cotan.thread_id"() {imm = 1} : () -> i32
  %s = "cotan.shared"() {imm = 512, align = 16} : () -> !llvm.ptr
  // CHECK: "cotan.async_copy"({{.*}}) {imm = 16, stage = 0, order = 2}
  "cotan.async_copy"(%s, %p, %y) {imm = 16, stage = 0, order = 2} : (!llvm.ptr, !llvm.ptr, i32) -> ()
  "cotan.commit"() : () -> ()
  // CHECK: "cotan.wait"() {imm = -1}
  "cotan.wait"() {imm = -1} : () -> ()
  "cotan.barrier"() : () -> ()
  %a, %b = "cotan.ldmatrix"(%s) : (!llvm.ptr) -> (i32, i32)
  %d:2 = "cotan.mma"(%a, %b, %a, %y, %y) : (i32, i32, i32, i32, i32) -> (i32, i32)
  // CHECK: arith.addi {{.*}} {cotan.stage = 1} : i32
  %e = arith.addi %d#0, %d#1 {cotan.stage = 1} : i32
  "cotan.store_wide"(%p, %e, %e) : (!llvm.ptr, i32, i32) -> ()
  return
}

func.func @main(%p: !llvm.ptr, %n: i64) {
  // CHECK: "cotan.launch"({{.*}}) {symbol = @kernel}
  "cotan.launch"(%n, %n, %n, %n, %n, %n, %p) {symbol = @kernel}
    : (i64, i64, i64, i64, i64, i64, !llvm.ptr) -> ()
  return
}
