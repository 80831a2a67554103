// Branches, loops, calls and recursion.
// RUN: %python %S/Inputs/check.py %s --nested
func.func @either_arm(%x: f64, %y: f64) -> f64 {
  %less = arith.cmpf olt, %x, %y : f64
  %a, %b = scf.if %less -> (f64, f64) {
    %p = arith.mulf %x, %y : f64
    %s = math.sin %p : f64
    scf.yield %s, %x : f64, f64
  } else {
    %e = math.exp %y : f64
    scf.yield %y, %e : f64, f64
  }
  %r = arith.mulf %a, %b : f64
  return %r : f64
}

func.func @narrow_index_with_step(%x: f64, %y: f64) -> f64 {
  %from = arith.constant -3 : i32
  %to = arith.constant 5 : i32
  %step = arith.constant 3 : i32
  %a, %b = scf.for %i = %from to %to step %step iter_args(%u = %x, %v = %y) -> (f64, f64) : i32 {
    %k = arith.sitofp %i : i32 to f64
    %p = arith.mulf %u, %k : f64
    %s = math.sin %p : f64
    scf.yield %v, %s : f64, f64
  }
  %r = arith.mulf %a, %b : f64
  return %r : f64
}

func.func @triangle(%x: f64, %n: i64) -> f64 {
  %minus_one = arith.constant -1 : i64
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %r = scf.for %i = %minus_one to %n step %one iter_args(%u = %x) -> (f64) : i64 {
    %inner = scf.for %j = %zero to %i step %one iter_args(%v = %u) -> (f64) : i64 {
      %p = arith.mulf %v, %u : f64
      %c = math.cos %p : f64
      scf.yield %c : f64
    }
    scf.yield %inner : f64
  }
  return %r : f64
}

func.func @until_small(%x: f64, %y: f64) -> f64 {
  %limit = arith.constant 0.01 : f64
  %r = scf.while (%u = %x) : (f64) -> (f64) {
    %again = arith.cmpf ogt, %u, %limit : f64
    scf.condition(%again) %u : f64
  } do {
  ^next(%u: f64):
    %s = math.sin %u : f64
    %p = arith.mulf %s, %y : f64
    scf.yield %p : f64
  }
  return %r : f64
}

func.func @blocks(%x: f64, %n: i64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  cf.br ^test(%zero, %x : i64, f64)
^test(%i: i64, %u: f64):
  %more = arith.cmpi slt, %i, %n : i64
  cf.cond_br %more, ^body, ^end
^body:
  %v = arith.mulf %u, %x : f64
  %next = arith.addi %i, %one : i64
  cf.br ^test(%next, %v : i64, f64)
^end:
  return %u : f64
}

func.func @tree(%x: f64, %n: i64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %is_leaf = arith.cmpi sle, %n, %zero : i64
  %r = scf.if %is_leaf -> f64 {
    scf.yield %x : f64
  } else {
    %m = arith.subi %n, %one : i64
    %left = func.call @tree(%x, %m) : (f64, i64) -> f64
    %right = func.call @turned(%left, %m) : (f64, i64) -> f64
    %p = arith.mulf %left, %right : f64
    scf.yield %p : f64
  }
  return %r : f64
}

func.func @turned(%x: f64, %n: i64) -> f64 {
  %c = math.cos %x : f64
  %r = func.call @tree(%c, %n) : (f64, i64) -> f64
  return %r : f64
}

func.func @catching_call(%x: f64, %n: i64) -> f64 {
  %y, %unwound, %exception, %selector = "cotan.call"(%x, %n) {symbol = @tree, catches} : (f64, i64) -> (f64, i1, !llvm.ptr, i32)
  %r = arith.select %unwound, %x, %y : f64
  return %r : f64
}

func.func @arm_that_stops(%x: f64, %n: i64) -> f64 {
  %zero = arith.constant 0 : i64
  %is_bad = arith.cmpi slt, %n, %zero : i64
  cf.cond_br %is_bad, ^stop, ^end
^stop:
  "cotan.fail"() {text = "negative"} : () -> ()
  llvm.unreachable
^end:
  %r = math.exp %x : f64
  return %r : f64
}

func.func @ignores_its_input(%x: f64) -> f64 {
  %r = arith.constant 2.0 : f64
  return %r : f64
}
