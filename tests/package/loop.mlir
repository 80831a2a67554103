// The interpreter runs the gradient of a loop that compiled code would be ready to replay.
// RUN: cotan run %s --input 2 --input 5 --grad x --interpret | FileCheck %s --match-full-lines
// RUN: cotan run %s --input 2 --input 5 --grad x | FileCheck %s --match-full-lines
// CHECK:      64
// CHECK-NEXT: 192
func.func @main(%x: f64, %n: i64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %power = scf.for %i = %zero to %n step %one iter_args(%p = %x) -> (f64) : i64 {
    %next = arith.mulf %p, %x : f64
    scf.yield %next : f64
  }
  return %power : f64
}
