// RUN: %python %S/Inputs/against_mlir.py %s
// REQUIRES: mlir
// ALSO: --convert-math-to-libm
// ALSO: --inline --convert-scf-to-cf

func.func private @cube(%x: f64, %m: memref<3xf64>) -> f64 {
  %0 = affine.load %m[1] : memref<3xf64>
  %1 = arith.mulf %x, %0 : f64
  affine.store %1, %m[1] : memref<3xf64>
  return %1 : f64
}

func.func private @wave(%x: f64, %m: memref<3xf64>) -> f64 {
  %0 = affine.load %m[2] : memref<3xf64>
  %1 = math.atan2 %x, %0 : f64
  %2 = math.sin %1 : f64
  return %2 : f64
}

func.func private @twice(%f: (f64, memref<3xf64>) -> f64, %x: f64, %m: memref<3xf64>) -> f64 {
  %0 = call_indirect %f(%x, %m) : (f64, memref<3xf64>) -> f64
  %1 = func.call_indirect %f(%0, %m) : (f64, memref<3xf64>) -> f64
  return %1 : f64
}

func.func @alternate(%x: f64, %m: memref<3xf64>) -> f64 {
  %f = constant @cube : (f64, memref<3xf64>) -> f64
  %g = func.constant @wave : (f64, memref<3xf64>) -> f64
  %r:3 = affine.for %i = 0 to 3 iter_args(%y = %x, %now = %f, %later = %g) -> (f64, (f64, memref<3xf64>) -> f64, (f64, memref<3xf64>) -> f64) {
    %z = func.call @twice(%now, %y, %m) : ((f64, memref<3xf64>) -> f64, f64, memref<3xf64>) -> f64
    affine.yield %z, %later, %now : f64, (f64, memref<3xf64>) -> f64, (f64, memref<3xf64>) -> f64
  }
  return %r#0 : f64
}

// Stack memory lasts to the end of its function, so each round can read that of the one before.
func.func @stack_in_while(%first: memref<2xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r:2 = scf.while (%i = %c0, %old = %first) : (index, memref<2xf64>) -> (index, memref<2xf64>) {
    %more = arith.cmpi slt, %i, %c4 : index
    scf.condition(%more) %i, %old : index, memref<2xf64>
  } do {
  ^bb0(%i: index, %old: memref<2xf64>):
    %new = memref.alloca() : memref<2xf64>
    %a = memref.load %old[%c1] : memref<2xf64>
    %b = math.cos %a : f64
    memref.store %b, %new[%c0] : memref<2xf64>
    %c = memref.load %old[%c0] : memref<2xf64>
    %d = arith.mulf %a, %c : f64
    memref.store %d, %new[%c1] : memref<2xf64>
    %next = arith.addi %i, %c1 : index
    scf.yield %next, %new : index, memref<2xf64>
  }
  %0 = memref.load %r#1[%c1] : memref<2xf64>
  return %0 : f64
}
