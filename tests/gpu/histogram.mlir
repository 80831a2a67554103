// A parallel loop that updates memory atomically, itself or through calls, loses no update.
// RUN: %emulated cotan run %s --input 1,2,3,4 --input 0,1,0,1 --target cuda:sm_80 | FileCheck %s
// CHECK: 16
func.func @histogram(%x: memref<4xf32>, %bin: memref<4xi32>) -> f32 {
  %zero = arith.constant 0.0 : f32
  %counts = memref.alloc() : memref<2xf32>
  linalg.fill ins(%zero : f32) outs(%counts : memref<2xf32>)
  affine.parallel (%i) = (0) to (4) {
    %n = memref.load %bin[%i] : memref<4xi32>
    %at = arith.index_cast %n : i32 to index
    %v = memref.load %x[%i] : memref<4xf32>
    %old = memref.atomic_rmw addf %v, %counts[%at] : (f32, memref<2xf32>) -> f32
  }
  affine.parallel (%i) = (0) to (4) {
    %v = memref.load %x[%i] : memref<4xf32>
    func.call @pass_on(%v, %counts) : (f32, memref<2xf32>) -> ()
  }
  %last = affine.load %counts[1] : memref<2xf32>
  memref.dealloc %counts : memref<2xf32>
  return %last : f32
}

func.func private @pass_on(%v: f32, %counts: memref<2xf32>) {
  func.call @add_to_last(%v, %counts) : (f32, memref<2xf32>) -> ()
  return
}

func.func private @add_to_last(%v: f32, %counts: memref<2xf32>) {
  %one = arith.constant 1 : index
  %old = memref.atomic_rmw addf %v, %counts[%one] : (f32, memref<2xf32>) -> f32
  return
}
