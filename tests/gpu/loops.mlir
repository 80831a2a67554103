// Parallel loops on memory and their derivatives become kernels. What stays on the host is right too.
// REQUIRES: numpy
// RUN: %emulated COTAN_EMULATOR_TRACE=1 %numpy %S/Inputs/against_cpu.py %s %t -- --target cuda:sm_80 2>&1 | FileCheck %s

memref.global "private" constant @taps : memref<3xf64> = dense<[0.25, 0.5, 2.0]>

func.func private @swish(%x: f64) -> f64 {
  %slot = memref.alloca() : memref<f64>
  memref.store %x, %slot[] : memref<f64>
  %y = memref.load %slot[] : memref<f64>
  %t = math.tanh %y : f64
  %p = arith.mulf %t, %y : f64
  return %p : f64
}

// Neighbours add to the same shadows, and all add to that of the scalar.
// CHECK-COUNT-2: launch cotan_loop
// CHECK: stencil {{.*}} agree
// sizes: 7 43 7 43
func.func @stencil(%x: memref<?x?xf64>, %y: memref<?x?xf64>, %k: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %start = arith.constant 1.5 : f64
  %rows = memref.dim %x, %c0 : memref<?x?xf64>
  %columns = memref.dim %x, %c1 : memref<?x?xf64>
  %taps = memref.get_global @taps : memref<3xf64>
  %sum = scf.parallel (%i, %j) = (%c0, %c1) to (%rows, %columns) step (%c1, %c2) init (%start) -> f64 {
    %left = arith.subi %j, %c1 : index
    %above = arith.divui %i, %c2 : index
    %which = arith.remui %i, %c2 : index
    %a = memref.load %x[%i, %left] : memref<?x?xf64>
    %b = memref.load %x[%above, %j] : memref<?x?xf64>
    %tap = memref.load %taps[%which] : memref<3xf64>
    %p = arith.mulf %a, %b : f64
    %q = arith.mulf %p, %k : f64
    %e = math.exp %q : f64
    %r = arith.mulf %e, %tap : f64
    memref.store %r, %y[%i, %j] : memref<?x?xf64>
    scf.reduce(%r : f64) {
    ^bb0(%u: f64, %v: f64):
      %s = arith.addf %u, %v : f64
      scf.reduce.return %s : f64
    }
  }
  return %sum : f64
}

// The host reads and writes between the kernels, also in a loop that is not parallel.
// CHECK-COUNT-4: launch cotan_loop
// CHECK: mixed {{.*}} agree
func.func @mixed(%a: memref<9x6xf32>, %b: memref<6x7xf32>, %c: memref<9x7xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %square = memref.alloc() : memref<9x7xf32>
  linalg.matmul ins(%a, %b : memref<9x6xf32>, memref<6x7xf32>) outs(%c : memref<9x7xf32>)
  scf.for %i = %c1 to %c9 step %c1 {
    %before = arith.subi %i, %c1 : index
    %u = memref.load %c[%before, %c1] : memref<9x7xf32>
    %v = math.sin %u : f32
    memref.store %v, %c[%i, %c1] : memref<9x7xf32>
  }
  linalg.mul ins(%c, %c : memref<9x7xf32>, memref<9x7xf32>) outs(%square : memref<9x7xf32>)
  %r = memref.load %square[%c1, %c1] : memref<9x7xf32>
  memref.dealloc %square : memref<9x7xf32>
  return %r : f32
}

// Each iteration has the callee's local to itself.
// CHECK: launch cotan_loop
// CHECK: locals {{.*}} agree
func.func @locals(%x: memref<300xf64>, %y: memref<300xf64>) {
  affine.parallel (%i) = (0) to (300) {
    %a = memref.load %x[%i] : memref<300xf64>
    %b = func.call @swish(%a) : (f64) -> f64
    memref.store %b, %y[%i] : memref<300xf64>
  }
  return
}

// A while loop among kernels, whose condition the host reads back.
// CHECK: launch cotan_
// CHECK: until_small {{.*}} agree
func.func @until_small(%x: tensor<20xf64>) -> tensor<20xf64> {
  %limit = arith.constant 0.5 : f64
  %zero = arith.constant dense<0.0> : tensor<f64>
  %r = scf.while (%v = %x) : (tensor<20xf64>) -> tensor<20xf64> {
    %squares = arith.mulf %v, %v : tensor<20xf64>
    %sum = linalg.reduce { arith.addf } ins(%squares : tensor<20xf64>) outs(%zero : tensor<f64>) dimensions = [0]
    %size = tensor.extract %sum[] : tensor<f64>
    %again = arith.cmpf ogt, %size, %limit : f64
    scf.condition(%again) %v : tensor<20xf64>
  } do {
  ^bb0(%v: tensor<20xf64>):
    %next = arith.mulf %v, %x : tensor<20xf64>
    scf.yield %next : tensor<20xf64>
  }
  return %r : tensor<20xf64>
}

// The derivative of a maximum goes from one iteration to the next.
// CHECK: warning: this parallel loop runs on the host, since an iteration needs a value of the one
// CHECK: launch cotan_loop
// CHECK: extremes {{.*}} agree
func.func @extremes(%x: memref<600xf32>, %n: memref<600xi32>) -> (f32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = arith.constant 600 : index
  %low = arith.constant -5.0 : f32
  %seven = arith.constant 7 : i32
  %most = scf.parallel (%i) = (%c0) to (%count) step (%c1) init (%low) -> f32 {
    %a = memref.load %x[%i] : memref<600xf32>
    scf.reduce(%a : f32) {
    ^bb0(%u: f32, %v: f32):
      %m = arith.maxnumf %u, %v : f32
      scf.reduce.return %m : f32
    }
  }
  %total = scf.parallel (%i) = (%c0) to (%count) step (%c1) init (%seven) -> i32 {
    %a = memref.load %n[%i] : memref<600xi32>
    scf.reduce(%a : i32) {
    ^bb0(%u: i32, %v: i32):
      %s = arith.addi %u, %v : i32
      scf.reduce.return %s : i32
    }
  }
  return %most, %total : f32, i32
}
