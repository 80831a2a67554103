// Which math ops are expanded. tests/unit/vector_math.c checks their accuracy.
// RUN: cotan opt %s --passes=vectorize,vector-math | FileCheck %s

// CHECK-LABEL: func.func @sum
// CHECK: math.exp
// CHECK: scf.for
// CHECK-NOT: math.{{exp|log}}
// CHECK: lockstep
// RUN: cotan opt %s --passes=vectorize,vector-math --emit-llvm | FileCheck %s --check-prefix=LLVM
// LLVM-LABEL: @sum
// LLVM: @llvm.fmuladd.v{{[0-9]+}}f64
func.func @sum(%p: !llvm.ptr, %n: i64, %start: f64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %outside = math.exp %start fastmath<afn> : f64
  %r = scf.for %i = %zero to %n step %one iter_args(%s = %outside) -> (f64) : i64 {
    %at = llvm.getelementptr inbounds %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %x = llvm.load %at : !llvm.ptr -> f64
    %e = math.exp %x fastmath<afn> : f64
    %l = math.log1p %e fastmath<afn> : f64
    %next = arith.addf %s, %l fastmath<reassoc> : f64
    scf.yield %next : f64
  }
  return %r : f64
}

// CHECK-LABEL: func.func @unlicensed
// CHECK: math.tanh
func.func @unlicensed(%n: i64, %x: f64) {
  scf.for %i = %n to %n step %n : i64 {
    %exact = math.tanh %x : f64
  }
  return
}

// CHECK-LABEL: func.func @recurrence
// CHECK: math.exp
// CHECK-NOT: math.tanh
// CHECK: return
func.func @recurrence(%n: i64, %x: f64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %r = scf.for %i = %zero to %n step %one iter_args(%s = %x) -> (f64) : i64 {
    %e = math.exp %s fastmath<afn> : f64
    %t = math.tanh %e fastmath<afn> : f64
    scf.yield %t : f64
  }
  return %r : f64
}

// CHECK-LABEL: func.func @angles
// CHECK: %[[RARE:.*]] = arith.cmpf ogt
// CHECK: scf.if %[[RARE]]
// CHECK-NEXT: math.sin
// CHECK-NOT: math.sin
// CHECK: lockstep
// DEFINE: %{run} = cotan opt %s --passes=vectorize,vector-math --interpret --entry angles --input 3
// RUN: %{run} --input 2 | FileCheck %s --check-prefix=SMALL
// RUN: %{run} --input 1e22 | FileCheck %s --check-prefix=HUGE
// SMALL: 0.15249493151775
// HUGE: -1.74396901921
func.func @angles(%n: i64, %w: f64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %none = arith.constant 0.0 : f64
  %r = scf.for %i = %zero to %n step %one iter_args(%s = %none) -> (f64) : i64 {
    %t = arith.sitofp %i : i64 to f64
    %angle = arith.mulf %t, %w : f64
    %sine = math.sin %angle fastmath<afn> : f64
    %next = arith.addf %s, %sine fastmath<reassoc> : f64
    scf.yield %next : f64
  }
  return %r : f64
}
