// What cannot be differentiated is refused, with its place.
// RUN: not cotan opt %s --passes=differentiate 2>&1 | FileCheck %s
// RUN: not cotan opt %s --passes=differentiate,dce 2>&1 | FileCheck %s --check-prefix=ORDER
// RUN: not cotan opt %s --passes=emit 2>&1 | FileCheck %s --check-prefix=LINK
// RUN: not cotan opt %s --print-after=magic 2>&1 | FileCheck %s --check-prefix=NAME
// ORDER: run 'plan-saving' first
// LINK: runs only in a link
// NAME: there is no pass 'magic'
func.func private @unknown(f64) -> f64

func.func private @calls_out(%x: f64) -> f64 {
  // CHECK: errors.mlir:[[@LINE+1]]:{{.*}} the call to 'unknown'
  %r = func.call @unknown(%x) : (f64) -> f64
  return %r : f64
}

func.func private @scrambles(%x: f64) -> f64 {
  %bits = arith.bitcast %x : f64 to i64
  %sum = arith.addi %bits, %bits : i64
  // CHECK: errors.mlir:[[@LINE+1]]:{{.*}} integer arithmetic on the bits
  %r = arith.bitcast %sum : i64 to f64
  return %r : f64
}

func.func private @starts_at_one(%x: f64) -> f64 {
  %one = arith.constant 1 : i64
  %three = arith.constant 3 : i64
  // CHECK: errors.mlir:[[@LINE+1]]:{{.*}} run the pass 'raise-loops' first
  %r = scf.for %i = %one to %three step %one iter_args(%u = %x) -> (f64) : i64 {
    %v = arith.mulf %u, %u : f64
    scf.yield %v : f64
  }
  return %r : f64
}

func.func @main(%x: f64) {
  %a:2 = "cotan.derivative"(%x, %x) {symbol = @calls_out, mode = "forward", arguments = "d", results = "d"} : (f64, f64) -> (f64, f64)
  %b:2 = "cotan.derivative"(%x, %x) {symbol = @scrambles, mode = "reverse", arguments = "a", results = "a"} : (f64, f64) -> (f64, f64)
  %c:2 = "cotan.derivative"(%x, %x) {symbol = @starts_at_one, mode = "reverse", arguments = "a", results = "a"} : (f64, f64) -> (f64, f64)
  // CHECK: errors.mlir:[[@LINE+1]]:{{.*}} 'unknown': it has no body
  %d:2 = "cotan.derivative"(%x, %x) {symbol = @unknown, mode = "forward", arguments = "d", results = "d"} : (f64, f64) -> (f64, f64)
  return
}
