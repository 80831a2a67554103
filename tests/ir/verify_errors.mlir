// IR that reads well but is not well formed.
// RUN: %python %S/Inputs/expect_errors.py %s
func.func private @g(f64) -> f64
// cases

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = arith.addi %x, %x : f64  // error: needs an integer as operand 0, not f64
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = "arith.addf"(%x) : (f64) -> f64  // error: needs 2 operands, not 1
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = "arith.negf"(%x) : (f64) -> f32  // error: needs f64 as result 0, not f32
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = arith.extsi %n : i64 to i32  // error: cannot turn i64 into i32
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = arith.bitcast %n : i64 to f32  // error: cannot turn i64 into f32
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = llvm.load %p {alignment = 3} : !llvm.ptr -> f64  // error: a power of two
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  "cotan.accumulate"(%n, %p) : (i64, !llvm.ptr) -> ()  // error: needs a float as operand 0
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = call @g(%n) : (i64) -> f64  // error: of @g must take (f64), not (i64)
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = "cotan.call"(%x) {symbol = @g, catches} : (f64) -> f64  // error: must give (f64, i1, !llvm.ptr, i32), not (f64)
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = "cotan.derivative"(%x, %x) {symbol = @g, mode = "reverse", arguments = "a", results = "a"} : (f64, f64) -> f64  // error: must give (f64, f64), not (f64)
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  "cotan.derivative"() {symbol = @g, mode = "forward", arguments = "dd", results = "d"} : () -> ()  // error: one activity for each of the 1 arguments
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  "cotan.derivative"() {symbol = @g, mode = "forward", arguments = "a", results = "d"} : () -> ()  // error: active in forward mode
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = scf.if %c -> f64 { scf.yield %x : f64 }  // error: needs its region to yield (f64), not ()
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  scf.if %c { func.return }  // error: needs its region to end in scf.yield
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = scf.for %i = %n to %n step %n iter_args(%a = %x) -> f64 { scf.yield %i : i64 }  // error: to yield (f64), not (i64)
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  scf.while : () -> () { scf.yield } do { scf.yield }  // error: ends in scf.condition
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  cf.cond_br %c, ^a, ^b(%n : i64)  // error: must take (f64), not (i64)
^a:
  return
^b(%y: f64):
  return
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  return %x : f64  // error: in @f, func.return must take (), not (f64)
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = arith.negf %x : f64  // error: cannot end a block
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  return  // error: must be the last op of its block
  return
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  scf.yield  // error: cannot end a block of a function
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = arith.negf %z : f64  // error: %z is not defined
  %z = arith.negf %x : f64
  return
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  cf.cond_br %c, ^a, ^b
^a:
  %y = math.exp %x : f64
  cf.br ^b
^b:
  %z = arith.negf %y : f64  // error: uses operand 0 (from math.exp) where it is not defined
  return
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = scf.if %c -> f64 {
  scf.yield %y : f64  // error: %y is not defined
  } else {
  scf.yield %x : f64
  }
  return
}

func.func @f() {
^entry:
  cf.br ^entry  // error: cannot go to the entry block
}

func.func @f() {
  "llvm.store"() : () -> ()  // error: needs 2 operands, not 0
}
