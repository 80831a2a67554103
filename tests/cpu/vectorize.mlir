// Which loops get lanes, and how they are prepared. random_loops.test checks the numbers.
// RUN: cotan opt %s --passes=vectorize,simplify,dce | FileCheck %s
// RUN: cotan opt %s --passes=vectorize,vector-math,dce --emit-llvm | opt -O2 -o %t.bc
// RUN: llc -mtriple=aarch64-linux-gnu %t.bc -o - | FileCheck %s --check-prefix=ARM

// Three additions to neighbours become one, and two delays.
// CHECK-LABEL: func.func @stencil
// CHECK: scf.for {{.*}} -> (f64, f64)
// CHECK: cotan.accumulate
// CHECK-NOT: cotan.accumulate
// CHECK: lockstep
// CHECK-COUNT-2: cotan.accumulate
// ARM-LABEL: stencil:
// ARM: fadd v{{[0-9]+}}.2d
func.func @stencil(%from: !llvm.ptr, %to: !llvm.ptr, %n: i64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  scf.for %i = %zero to %n step %one : i64 {
    %at = llvm.getelementptr %from[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %x = llvm.load %at {cotan.group = 1} : !llvm.ptr -> f64
    %left = llvm.getelementptr %to[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %middle = llvm.getelementptr %left[%one] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %right = llvm.getelementptr %middle[%one] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    "cotan.accumulate"(%x, %left) {group = 2, reassoc} : (f64, !llvm.ptr) -> ()
    "cotan.accumulate"(%x, %middle) {group = 2, reassoc} : (f64, !llvm.ptr) -> ()
    "cotan.accumulate"(%x, %right) {group = 2, reassoc} : (f64, !llvm.ptr) -> ()
  }
  return
}

// CHECK-LABEL: func.func @may_overlap
// CHECK-COUNT-2: llvm.ptrtoint
// CHECK: scf.if
// CHECK: lockstep
// CHECK: else
// CHECK: spare
func.func @may_overlap(%from: !llvm.ptr, %to: !llvm.ptr, %n: i64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  scf.for %i = %zero to %n step %one : i64 {
    %at = llvm.getelementptr %from[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %x = llvm.load %at : !llvm.ptr -> f64
    %root = math.sqrt %x : f64
    %there = llvm.getelementptr %to[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    llvm.store %root, %there : f64, !llvm.ptr
  }
  return
}

// CHECK-LABEL: func.func @reads_its_last_store
// CHECK-NOT: lockstep
func.func @reads_its_last_store(%p: !llvm.ptr, %n: i64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  scf.for %i = %zero to %n step %one : i64 {
    %at = llvm.getelementptr %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %x = llvm.load %at : !llvm.ptr -> f64
    %root = math.sqrt %x : f64
    %next = llvm.getelementptr %at[%one] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    llvm.store %root, %next : f64, !llvm.ptr
  }
  return
}

// The generator runs ahead of the lanes, and the sum in its fixed order after them.
// CHECK-LABEL: func.func @in_order
// CHECK: arith.muli
// CHECK-COUNT-3: math.sqrt
// CHECK-NOT: arith.addf
// CHECK: lockstep
// CHECK: scf.for
// CHECK: arith.addf
// RUN: cotan opt %s --interpret --entry in_order --input 1000 > %t.before
// RUN: cotan opt %s --passes=vectorize,dce --interpret --entry in_order --input 1000 > %t.after
// RUN: diff %t.before %t.after
func.func @in_order(%n: i64) -> (f64, i32) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %none = arith.constant 0.0 : f64
  %factor = arith.constant 69069 : i32
  %sum, %last = scf.for %i = %zero to %n step %one iter_args(%s = %none, %state = %factor) -> (f64, i32) : i64 {
    %draw = arith.uitofp %state : i32 to f64
    %a = math.sqrt %draw : f64
    %b = math.sqrt %a : f64
    %c = math.sqrt %b : f64
    %d = arith.divf %a, %c : f64
    %more = arith.addf %s, %d : f64
    %next = arith.muli %state, %factor : i32
    scf.yield %more, %next : f64, i32
  }
  return %sum, %last : f64, i32
}

// Each term has a buffer of its own, and the first one shows how large it is.
// CHECK-LABEL: func.func @terms
// CHECK: cotan.tape_release
// CHECK: lockstep
// CHECK: else
// CHECK: cotan_tape_used
// ARM-LABEL: terms:
// ARM: fsqrt v{{[0-9]+}}.2d
// RUN: cotan opt %s --interpret --entry terms --input 50 --input 5 > %t.before
// RUN: cotan opt %s --passes=vectorize,dce --interpret --entry terms --input 50 --input 5 > %t.after
// RUN: diff %t.before %t.after
func.func @terms(%n: i64, %m: i64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %eight = arith.constant 8 : i64
  %none = arith.constant 0.0 : f64
  %bytes = arith.muli %m, %eight : i64
  %sum = scf.for %i = %zero to %n step %one iter_args(%s = %none) -> (f64) : i64 {
    %mark = "cotan.tape_mark"() : () -> !llvm.ptr
    %buffer = "cotan.tape_alloc"(%bytes) : (i64) -> !llvm.ptr
    %start = arith.sitofp %i : i64 to f64
    %end = scf.for %j = %zero to %m step %one iter_args(%x = %start) -> (f64) : i64 {
      %at = llvm.getelementptr %buffer[%j] : (!llvm.ptr, i64) -> !llvm.ptr, f64
      %root = math.sqrt %x : f64
      llvm.store %root, %at {cotan.group = 1} : f64, !llvm.ptr
      scf.yield %root : f64
    }
    %first = llvm.load %buffer {cotan.group = 1} : !llvm.ptr -> f64
    %term = arith.mulf %first, %end : f64
    %more = arith.addf %s, %term fastmath<reassoc> : f64
    "cotan.tape_release"(%mark) : (!llvm.ptr) -> ()
    scf.yield %more : f64
  }
  return %sum : f64
}
