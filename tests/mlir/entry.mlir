// A function of memrefs and vectors as the entry of a library.
// RUN: cotan run %s --entry axpy --input 2 --input 1,2,3 --input 4,5,6 --input 7,8 --input 1,10 --grad a,x,y,z,arg4 \
// RUN:   | FileCheck %s --match-full-lines
// CHECK:      82
// CHECK-NEXT: y_out: f64[3] 6 9 12
// CHECK-NEXT: 16
// CHECK-NEXT: grad.x: f64[3] 0 16 0
// CHECK-NEXT: grad.y: f64[3] 0 8 0
// CHECK-NEXT: grad.z: f64[2] 0 9
// CHECK-NEXT: grad.arg4: f64[2] 0 1

// RUN: not cotan run %s --entry axpy --input 2 --input 1,2,3 --input 4,5 --input 7,8 --input 1,10 2>&1 \
// RUN:   | FileCheck %s --check-prefix=SIZES
// SIZES: input 'y': expected size 3 on axis 0 {{.*}} of 'x'

// RUN: cotan run %s --entry squares --input 1,2,3 --grad x | FileCheck %s --check-prefix=FRESH --match-full-lines
// FRESH:      {{.*}} 1 4 9
// FRESH-NEXT: grad.x: f64[3] 2 4 6

// RUN: not cotan run %s --entry by_callee --input 2 --input 1,2,3 --input 4,5 2>&1 | FileCheck %s --check-prefix=SIZES

// RUN: not cotan run %s --entry unknown --input 2 --grad x 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: entry.mlir:{{.*}} the call to 'elsewhere': {{.*}} Define it in this file

// RUN: not cotan run %s 2>&1 | FileCheck %s --check-prefix=WHICH
// WHICH: name one with --entry

func.func private @add_scaled(%a: f64, %x: memref<?xf64>, %y: memref<?xf64>) {
  linalg.map ins(%x, %y : memref<?xf64>, memref<?xf64>) outs(%y : memref<?xf64>) (%p: f64, %q: f64, %old: f64) {
    %r = math.fma %a, %p, %q : f64
    linalg.yield %r : f64
  }
  return
}

func.func @axpy(%a: f64, %x: memref<?xf64>, %y: memref<?xf64>, %z: memref<2xf64, strided<[3], offset: 1>>, %0: vector<2xf64>) -> f64 {
  %start = memref.alloca() : memref<f64>
  linalg.fill ins(%a : f64) outs(%start : memref<f64>)
  linalg.dot ins(%x, %y : memref<?xf64>, memref<?xf64>) outs(%start : memref<f64>)
  call @add_scaled(%a, %x, %y) : (f64, memref<?xf64>, memref<?xf64>) -> ()
  %e = affine.load %y[1] : memref<?xf64>
  %f = affine.load %z[1] : memref<2xf64, strided<[3], offset: 1>>
  %g = vector.extract %0[1] : f64 from vector<2xf64>
  %h = math.fma %e, %f, %g : f64
  return %h : f64
}

func.func @squares(%x: memref<?xf64>) -> memref<?xf64> {
  %y = bufferization.clone %x : memref<?xf64> to memref<?xf64>
  linalg.square ins(%x : memref<?xf64>) outs(%y : memref<?xf64>)
  return %y : memref<?xf64>
}

func.func @by_callee(%a: f64, %x: memref<?xf64>, %y: memref<?xf64>) {
  call @add_scaled(%a, %x, %y) : (f64, memref<?xf64>, memref<?xf64>) -> ()
  return
}

func.func private @elsewhere(f64) -> f64

func.func @unknown(%x: f64) -> f64 {
  %0 = call @elsewhere(%x) : (f64) -> f64
  return %0 : f64
}
