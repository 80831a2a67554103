// The vector dialect.
// REQUIRES: mlir
// RUN: %python %S/Inputs/against_mlir.py %s
// ALSO: --canonicalize
// ALSO: --lower-vector-mask --one-shot-bufferize="bufferize-function-boundaries allow-return-allocs-from-loops" --convert-vector-to-scf --lower-vector-multi-reduction

func.func @lanes(%a: memref<4x6xf64>, %s: f64, %i: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %v = vector.transfer_read %a[%c0, %c0], %s {in_bounds = [true, true]} : memref<4x6xf64>, vector<4x6xf64>
  %row = vector.extract %v[1] : vector<6xf64> from vector<4x6xf64>
  %e = vector.extract %row[%i] : f64 from vector<6xf64>
  %changed = vector.insert %s, %row[%c1] : f64 into vector<6xf64>
  %mixed = vector.shuffle %row, %changed [7, 0, 11, 3, 3, 2] : vector<6xf64>, vector<6xf64>
  %even, %odd = vector.deinterleave %mixed : vector<6xf64> -> vector<3xf64>
  %swapped = vector.interleave %odd, %even : vector<3xf64> -> vector<6xf64>
  %wide = vector.broadcast %swapped : vector<6xf64> to vector<4x6xf64>
  %halves = arith.constant dense<0.5> : vector<4x6xf64>
  %sum = vector.fma %wide, %v, %halves : vector<4x6xf64>
  %turned = vector.transpose %sum, [1, 0] : vector<4x6xf64> to vector<6x4xf64>
  %back = vector.shape_cast %turned : vector<6x4xf64> to vector<4x6xf64>
  %part = vector.extract_strided_slice %v {offsets = [2, 1], sizes = [2, 3], strides = [1, 1]} : vector<4x6xf64> to vector<2x3xf64>
  %waves = math.sin %part : vector<2x3xf64>
  %patched = vector.insert_strided_slice %waves, %back {offsets = [1, 3], strides = [1, 1]} : vector<2x3xf64> into vector<4x6xf64>
  %all = vector.insert %mixed, %patched[3] : vector<6xf64> into vector<4x6xf64>
  vector.transfer_write %all, %a[%c0, %c0] : vector<4x6xf64>, memref<4x6xf64>
  %three:3 = vector.to_elements %even : vector<3xf64>
  %y = arith.mulf %e, %three#1 : f64
  return %y : f64
}

func.func @transfers(%a: tensor<?x?xf64>, %m: memref<?x?xf64>, %s: f64, %i: index) -> tensor<?x?xf64> {
  %c1 = arith.constant 1 : index
  %mask = vector.create_mask %i, %c1 : vector<4x2xi1>
  %past = vector.transfer_read %a[%i, %i], %s : tensor<?x?xf64>, vector<2x4xf64>
  %turned = vector.transfer_read %m[%c1, %i], %s, %mask {permutation_map = affine_map<(i, j) -> (j, i)>} : memref<?x?xf64>, vector<2x4xf64>
  %spread = vector.transfer_read %m[%i, %c1], %s {permutation_map = affine_map<(i, j) -> (0, i)>, in_bounds = [true, false]}
      : memref<?x?xf64>, vector<2x4xf64>
  %p = arith.mulf %past, %turned : vector<2x4xf64>
  %q = arith.addf %p, %spread : vector<2x4xf64>
  vector.transfer_write %q, %m[%i, %i] : vector<2x4xf64>, memref<?x?xf64>
  %most = vector.constant_mask [2, 3] : vector<2x4xi1>
  %r = vector.mask %most { vector.transfer_write %q, %a[%c1, %c1] : vector<2x4xf64>, tensor<?x?xf64> } : vector<2x4xi1> -> tensor<?x?xf64>
  return %r : tensor<?x?xf64>
}

func.func @accesses(%a: memref<3x8xf64>, %i: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %mask = arith.constant dense<[true, false, true, true]> : vector<4xi1>
  %offsets = arith.constant dense<[5, 1, 0, 3]> : vector<4xi32>
  %steps = vector.step : vector<4xindex>
  %bound = vector.broadcast %i : index to vector<4xindex>
  %late = arith.cmpi ne, %steps, %bound : vector<4xindex>
  %v = vector.load %a[%c0, %i] : memref<3x8xf64>, vector<4xf64>
  %w = vector.maskedload %a[%c1, %c1], %late, %v : memref<3x8xf64>, vector<4xi1>, vector<4xf64> into vector<4xf64>
  %g = vector.gather %a[%i, %c1][%offsets], %mask, %w : memref<3x8xf64>, vector<4xi32>, vector<4xi1>, vector<4xf64> into vector<4xf64>
  %x = vector.expandload %a[%c0, %c0], %late, %g : memref<3x8xf64>, vector<4xi1>, vector<4xf64> into vector<4xf64>
  %p = arith.mulf %x, %g : vector<4xf64>
  vector.store %p, %a[%i, %c0] : memref<3x8xf64>, vector<4xf64>
  vector.maskedstore %a[%c1, %i], %mask, %p : memref<3x8xf64>, vector<4xi1>, vector<4xf64>
  vector.scatter %a[%c0, %c1][%offsets], %late, %p : memref<3x8xf64>, vector<4xi32>, vector<4xi1>, vector<4xf64>
  vector.compressstore %a[%i, %i], %mask, %w : memref<3x8xf64>, vector<4xi1>, vector<4xf64>
  return
}

func.func @products(%a: memref<4x4xf64>, %s: f64, %i: index) -> (f64, f64, f64, i64) {
  %c0 = arith.constant 0 : index
  %m = vector.transfer_read %a[%c0, %c0], %s : memref<4x4xf64>, vector<3x4xf64>
  %n = vector.transfer_read %a[%c0, %i], %s : memref<4x4xf64>, vector<4x2xf64>
  %u = affine.vector_load %a[3, 1] : memref<4x4xf64>, vector<3xf64>
  %v = affine.vector_load %a[1, 0] : memref<4x4xf64>, vector<2xf64>
  %outer = vector.outerproduct %u, %v : vector<3xf64>, vector<2xf64>
  %twice = vector.outerproduct %u, %v, %outer : vector<3xf64>, vector<2xf64>
  %product = vector.contract {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      %m, %n, %twice : vector<3x4xf64>, vector<4x2xf64> into vector<3x2xf64>
  %rows = vector.multi_reduction <mul>, %product, %u [1] : vector<3x2xf64> to vector<3xf64>
  %sum = vector.reduction <add>, %rows, %s : vector<3xf64> into f64
  %most = vector.reduction <maximumf>, %rows : vector<3xf64> into f64
  %mask = vector.create_mask %i : vector<3xi1>
  %some = vector.mask %mask { vector.reduction <mul>, %rows : vector<3xf64> into f64 } : vector<3xi1> -> f64
  %words = arith.constant dense<[1, -2, 3, 4]> : vector<4xi16>
  %bytes = vector.bitcast %words : vector<4xi16> to vector<8xi8>
  %pairs = vector.bitcast %bytes : vector<8xi8> to vector<2xi32>
  %longs = arith.extsi %pairs : vector<2xi32> to vector<2xi64>
  %mixed = vector.reduction <xor>, %longs : vector<2xi64> into i64
  %prime = arith.constant 11 : i64
  %bits = arith.remsi %mixed, %prime : i64
  return %sum, %most, %some, %bits : f64, f64, f64, i64
}

func.func @carried(%a: memref<8xf64>, %c: i1) {
  %start = affine.vector_load %a[0] : memref<8xf64>, vector<4xf64>
  %slot = memref.alloca() : memref<vector<4xf64>>
  memref.store %start, %slot[] : memref<vector<4xf64>>
  %r = affine.for %i = 1 to 4 iter_args(%v = %start) -> vector<4xf64> {
    %w = affine.vector_load %a[%i] : memref<8xf64>, vector<4xf64>
    %kept = memref.load %slot[] : memref<vector<4xf64>>
    %either = arith.select %c, %kept, %w : vector<4xf64>
    %next = vector.fma %v, %w, %either : vector<4xf64>
    affine.yield %next : vector<4xf64>
  }
  affine.vector_store %r, %a[4] : memref<8xf64>, vector<4xf64>
  return
}
