// Buffers and their views, which must alias in the shadow as they do in the original.
// REQUIRES: mlir
// RUN: %python %S/Inputs/against_mlir.py %s
// ALSO: --expand-realloc --expand-strided-metadata --canonicalize
// ALSO: --fold-memref-alias-ops --lower-affine --convert-scf-to-cf
memref.global "private" constant @weights : memref<2x2xf64> = dense<[[0.5, -1.0], [2.0, 3.0]]> {alignment = 64}
memref.global "private" @scratch : memref<3xf64> = uninitialized

func.func private @square(%m: memref<?xf64, strided<[?], offset: ?>>) {
  linalg.square ins(%m : memref<?xf64, strided<[?], offset: ?>>) outs(%m : memref<?xf64, strided<[?], offset: ?>>)
  return
}

func.func @views(%a: memref<?x6xf64>, %i: index) {
  %column = memref.subview %a[1, %i] [%i, 1] [%i, 1] : memref<?x6xf64> to memref<?xf64, strided<[?], offset: ?>>
  call @square(%column) : (memref<?xf64, strided<[?], offset: ?>>) -> ()
  %turned = memref.transpose %a (i, j) -> (j, i) : memref<?x6xf64> to memref<6x?xf64, strided<[1, 6]>>
  %row = memref.subview %turned[5, 3] [4, 1] [-1, 1] : memref<6x?xf64, strided<[1, 6]>> to memref<4xf64, strided<[-1], offset: 23>>
  %any = memref.cast %row : memref<4xf64, strided<[-1], offset: 23>> to memref<?xf64, strided<[?], offset: ?>>
  call @square(%any) : (memref<?xf64, strided<[?], offset: ?>>) -> ()
  %base, %offset, %size, %stride = memref.extract_strided_metadata %column
      : memref<?xf64, strided<[?], offset: ?>> -> memref<f64>, index, index, index
  %again = memref.reinterpret_cast %base to offset: [%offset], sizes: [%size], strides: [%i]
      : memref<f64> to memref<?xf64, strided<[?], offset: ?>>
  call @square(%again) : (memref<?xf64, strided<[?], offset: ?>>) -> ()
  return
}

func.func @shapes(%a: memref<?x2x3xf64>, %b: memref<2x?x3xf64>, %i: index) -> f64 {
  %c0 = arith.constant 0 : index
  %n = memref.dim %a, %c0 : memref<?x2x3xf64>
  %rows = memref.collapse_shape %a [[0, 1], [2]] : memref<?x2x3xf64> into memref<?x3xf64>
  %split = memref.expand_shape %rows [[0, 1], [2]] output_shape [2, %n, 3] : memref<?x3xf64> into memref<2x?x3xf64>
  memref.copy %split, %b : memref<2x?x3xf64> to memref<2x?x3xf64>
  %sizes = memref.alloca() : memref<1xindex>
  %c30 = arith.constant 30 : index
  memref.store %c30, %sizes[%c0] : memref<1xindex>
  %flat = memref.reshape %b(%sizes) : (memref<2x?x3xf64>, memref<1xindex>) -> memref<?xf64>
  %e = memref.load %flat[%n] : memref<?xf64>
  return %e : f64
}

func.func @lifetimes(%a: memref<?xf64>, %n: index) -> memref<?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %first = bufferization.clone %a : memref<?xf64> to memref<?xf64>
  %last = scf.for %k = %c0 to %n step %c1 iter_args(%old = %first) -> memref<?xf64> {
    %new = memref.alloc(%c5) {alignment = 64} : memref<?xf64>
    linalg.mul ins(%old, %a : memref<?xf64>, memref<?xf64>) outs(%new : memref<?xf64>)
    memref.dealloc %old : memref<?xf64>
    scf.yield %new : memref<?xf64>
  }
  %c7 = arith.constant 7 : index
  %longer = memref.realloc %last(%c7) : memref<?xf64> to memref<?xf64>
  %e = memref.load %longer[%n] : memref<?xf64>
  affine.store %e, %longer[5] : memref<?xf64>
  affine.store %e, %longer[6] : memref<?xf64>
  return %longer : memref<?xf64>
}

func.func @globals(%a: memref<3xf64>, %i: index) -> f64 {
  %weights = memref.get_global @weights : memref<2x2xf64>
  %scratch = memref.get_global @scratch : memref<3xf64>
  linalg.exp ins(%a : memref<3xf64>) outs(%scratch : memref<3xf64>)
  %w = affine.load %weights[1, 0] : memref<2x2xf64>
  %e = memref.load %scratch[%i] : memref<3xf64>
  %y = arith.mulf %w, %e : f64
  return %y : f64
}

func.func @bytes(%a: memref<2x2xf64>, %i: index) -> f64 {
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %pool = memref.alloc() : memref<64xi8>
  %square = memref.view %pool[%c8][%i] : memref<64xi8> to memref<?x2xf64>
  %row = memref.view %pool[%c16][] : memref<64xi8> to memref<3xf64>
  linalg.tanh ins(%a : memref<2x2xf64>) outs(%square : memref<?x2xf64>)
  %e = memref.load %row[%i] : memref<3xf64>
  memref.dealloc %pool : memref<64xi8>
  return %e : f64
}

func.func @updates(%a: memref<4xf64>, %b: memref<4xf64>, %s: f64, %i: index, %c: i1) -> f64 {
  %either = arith.select %c, %a, %b : memref<4xf64>
  %aligned = memref.assume_alignment %either, 8 : memref<4xf64>
  memref.prefetch %aligned[%i], read, locality<3>, data : memref<4xf64>
  %old = memref.atomic_rmw addf %s, %aligned[%i] : (f64, memref<4xf64>) -> f64
  %y = memref.alloca_scope -> (f64) {
    %slot = memref.alloca(%i) : memref<?xf64>
    affine.store %old, %slot[1] : memref<?xf64>
    %e = affine.load %slot[1] : memref<?xf64>
    memref.alloca_scope.return %e : f64
  }
  return %y : f64
}
