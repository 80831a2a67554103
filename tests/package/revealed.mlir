// A derivative whose function also gives integers, in a number that only the run reveals.
// RUN: cotan run %s --input 3 --input 2 --grad x --jvp x | FileCheck %s --match-full-lines
// RUN: cotan run %s --input 3 --input 2 --grad x --jvp x --interpret | FileCheck %s --match-full-lines
// CHECK:      9
// CHECK-NEXT: result1: i64[2] 2 2
// CHECK-NEXT: 6
// CHECK-NEXT: 6
func.func @main(%x: f64, %n: i64) -> (f64, tensor<?xi64>) {
  %square = arith.mulf %x, %x : f64
  %copies = "cotan.splat"(%n, %n) : (i64, i64) -> tensor<?xi64>
  return %square, %copies : f64, tensor<?xi64>
}
