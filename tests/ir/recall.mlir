// A recall may name a value that is out of scope.
// RUN: cotan opt %s | cotan opt - | FileCheck %s
// CHECK: %[[E:.*]] = math.exp
// CHECK: "cotan.recall"(%[[E]])
func.func @f(%c: i1, %x: f64) -> f64 {
  scf.if %c {
    %e = math.exp %x : f64
  }
  %r = "cotan.recall"(%e) : (f64) -> f64
  return %r : f64
}
