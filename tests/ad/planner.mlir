// What the planner saves, and what it recomputes.
// RUN: cotan opt %s --passes=default | FileCheck %s
// RUN: sed 's/^module/& attributes {cotan.save_everything}/' %s | cotan opt - --passes=default | FileCheck %s --check-prefix=ORACLE
module {
// Memory that nothing overwrites is read again.
// CHECK-LABEL: func.func private @sum_of_squares.
// CHECK-NOT:     cotan.tape_alloc
// CHECK:         cotan.accumulate
// ORACLE-LABEL: func.func private @sum_of_squares.
// ORACLE:         cotan.tape_alloc
// ORACLE:         cotan.accumulate
func.func private @sum_of_squares(%p: !llvm.ptr, %n: i64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %start = arith.constant 0.0 : f64
  %r = scf.for %i = %zero to %n step %one iter_args(%u = %start) -> (f64) : i64 {
    %element = llvm.getelementptr %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %x = llvm.load %element : !llvm.ptr -> f64
    %square = arith.mulf %x, %x : f64
    %sum = arith.addf %u, %square : f64
    scf.yield %sum : f64
  }
  return %r : f64
}

// An exponential costs more than its trip through the tape.
// CHECK-LABEL: func.func private @sum_of_exps.
// CHECK:         cotan.tape_alloc
// CHECK:         %[[E:.*]] = math.exp
// CHECK:         llvm.store %[[E]]
// CHECK-NOT:     math.exp
// CHECK:         cotan.tape_release
func.func private @sum_of_exps(%p: !llvm.ptr, %n: i64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %start = arith.constant 0.0 : f64
  %r = scf.for %i = %zero to %n step %one iter_args(%u = %start) -> (f64) : i64 {
    %element = llvm.getelementptr %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %x = llvm.load %element : !llvm.ptr -> f64
    %e = math.exp %x : f64
    %sum = arith.addf %u, %e : f64
    scf.yield %sum : f64
  }
  return %r : f64
}

// One saved value gives both factors back.
// CHECK-LABEL: func.func private @logistic.
// CHECK-COUNT-1: llvm.store
// CHECK-NOT:     llvm.store
// CHECK:         llvm.load
// CHECK:         arith.subf
// CHECK:         cotan.tape_release
func.func private @logistic(%x: f64, %n: i64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %all = arith.constant 1.0 : f64
  %r = scf.for %i = %zero to %n step %one iter_args(%u = %x) -> (f64) : i64 {
    %rest = arith.subf %all, %u : f64
    %next = arith.mulf %u, %rest : f64
    scf.yield %next : f64
  }
  return %r : f64
}

// Memory that is read more often than written is restored, so the inner loop saves nothing.
// CHECK-LABEL: func.func private @all_pairs.
// CHECK:         scf.for
// CHECK-NOT:     cotan.tape_alloc
// CHECK:         scf.for
// CHECK-NOT:     llvm.store
// CHECK:         scf.yield
// CHECK:         call @cotan_redo_note
// CHECK:         call @cotan_redo(
func.func private @all_pairs(%p: !llvm.ptr, %n: i64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %start = arith.constant 0.0 : f64
  scf.for %i = %zero to %n step %one : i64 {
    %y = scf.for %j = %zero to %n step %one iter_args(%u = %start) -> (f64) : i64 {
      %there = llvm.getelementptr %p[%j] : (!llvm.ptr, i64) -> !llvm.ptr, f64
      %v = llvm.load %there : !llvm.ptr -> f64
      %square = arith.mulf %v, %v : f64
      %sum = arith.addf %u, %square : f64
      scf.yield %sum : f64
    }
    %here = llvm.getelementptr %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    llvm.store %y, %here : f64, !llvm.ptr
  }
  return %start : f64
}

func.func @main(%p: !llvm.ptr, %dp: !llvm.ptr, %n: i64, %x: f64) {
  %a = "cotan.derivative"(%p, %dp, %n, %x) {symbol = @sum_of_squares, mode = "reverse", arguments = "dc", results = "a"} : (!llvm.ptr, !llvm.ptr, i64, f64) -> f64
  %b = "cotan.derivative"(%p, %dp, %n, %x) {symbol = @sum_of_exps, mode = "reverse", arguments = "dc", results = "a"} : (!llvm.ptr, !llvm.ptr, i64, f64) -> f64
  %c:2 = "cotan.derivative"(%x, %n, %x) {symbol = @logistic, mode = "reverse", arguments = "ac", results = "a"} : (f64, i64, f64) -> (f64, f64)
  %d = "cotan.derivative"(%p, %dp, %n, %x) {symbol = @all_pairs, mode = "reverse", arguments = "dc", results = "a"} : (!llvm.ptr, !llvm.ptr, i64, f64) -> f64
  return
}
}
