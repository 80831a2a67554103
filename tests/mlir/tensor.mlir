// The tensor dialect, and arithmetic on tensors.
// REQUIRES: mlir
// RUN: %python %S/Inputs/against_mlir.py %s
// ALSO: --canonicalize --cse
// ALSO: --convert-elementwise-to-linalg --one-shot-bufferize="bufferize-function-boundaries allow-return-allocs-from-loops" --expand-strided-metadata

func.func @elementwise(%a: tensor<?x3xf64>, %b: tensor<?x3xf64>, %c: i1) -> (tensor<?x3xf64>, tensor<?x3xi32>) {
  %less = arith.cmpf olt, %a, %b : tensor<?x3xf64>
  %product = arith.mulf %a, %b fastmath<contract> : tensor<?x3xf64>
  %wave = math.tanh %a : tensor<?x3xf64>
  %mixed = arith.select %less, %product, %wave : tensor<?x3xi1>, tensor<?x3xf64>
  %either = arith.select %c, %mixed, %a : tensor<?x3xf64>
  %sum = arith.addf %either, %mixed : tensor<?x3xf64>
  %flags = arith.extui %less : tensor<?x3xi1> to tensor<?x3xi32>
  return %sum, %flags : tensor<?x3xf64>, tensor<?x3xi32>
}

func.func @constants(%a: tensor<2x2xf64>) -> (tensor<2x2xf64>, tensor<2xi16>, tensor<9xi1>) {
  %listed = arith.constant dense<[[1.5, -2.0], [0x3FF8000000000001, 4.0e-1]]> : tensor<2x2xf64>
  %same = arith.constant dense<0.25> : tensor<2x2xf64>
  %bytes = arith.constant dense<"0x0100FEFF"> : tensor<2xi16>
  %bits = arith.constant dense<"0x5301"> : tensor<9xi1>
  %y = math.fma %a, %listed, %same : tensor<2x2xf64>
  return %y, %bytes, %bits : tensor<2x2xf64>, tensor<2xi16>, tensor<9xi1>
}

func.func @slices(%a: tensor<5x4x?xf64>, %b: tensor<?x6xf64>, %i: index) -> (tensor<?x2xf64>, tensor<?x6xf64>) {
  %part = tensor.extract_slice %a[1, %i, 0] [%i, 1, 2] [2, 1, %i] : tensor<5x4x?xf64> to tensor<?x2xf64>
  %whole = tensor.insert_slice %part into %b[%i, 1] [%i, 2] [1, 3] : tensor<?x2xf64> into tensor<?x6xf64>
  return %part, %whole : tensor<?x2xf64>, tensor<?x6xf64>
}

func.func @elements(%a: tensor<?x4xf64>, %s: f64, %i: index) -> (tensor<?x4xf64>, tensor<2x2xf64>, tensor<3x6xf64>, tensor<?xf64>) {
  %rank = tensor.rank %a : tensor<?x4xf64>
  %e = tensor.extract %a[%i, %rank] : tensor<?x4xf64>
  %p = arith.mulf %e, %s : f64
  %changed = tensor.insert %p into %a[%rank, %i] : tensor<?x4xf64>
  %few = tensor.from_elements %e, %s, %p, %e : tensor<2x2xf64>
  %many = tensor.from_elements %e, %s, %p, %e, %e, %p, %s, %s, %e, %p, %p, %p, %e, %s, %e, %s, %p, %e : tensor<3x6xf64>
  %same = tensor.splat %p[%i] : tensor<?xf64>
  return %changed, %few, %many, %same : tensor<?x4xf64>, tensor<2x2xf64>, tensor<3x6xf64>, tensor<?xf64>
}

func.func @shapes(%a: tensor<?x2x3xf64>, %i: index) -> (tensor<?x3xf64>, tensor<?x?xf64>, tensor<?x6xf64>) {
  %c0 = arith.constant 0 : index
  %c15 = arith.constant 15 : index
  %n = tensor.dim %a, %c0 : tensor<?x2x3xf64>
  %rows = tensor.collapse_shape %a [[0, 1], [2]] : tensor<?x2x3xf64> into tensor<?x3xf64>
  %split = tensor.expand_shape %rows [[0, 1], [2]] output_shape [2, %n, 3] : tensor<?x3xf64> into tensor<2x?x3xf64>
  %fixed = tensor.cast %split : tensor<2x?x3xf64> to tensor<2x5x3xf64>
  %sizes = tensor.from_elements %c15, %i : tensor<2xindex>
  %pairs = tensor.reshape %fixed(%sizes) : (tensor<2x5x3xf64>, tensor<2xindex>) -> tensor<?x?xf64>
  %wide = tensor.collapse_shape %a [[0], [1, 2]] : tensor<?x2x3xf64> into tensor<?x6xf64>
  %joined = tensor.concat dim(0) %wide, %wide : (tensor<?x6xf64>, tensor<?x6xf64>) -> tensor<?x6xf64>
  return %rows, %pairs, %joined : tensor<?x3xf64>, tensor<?x?xf64>, tensor<?x6xf64>
}

func.func @regions(%a: tensor<3x?xf64>, %s: f64, %i: index) -> (tensor<6x?xf64>, tensor<?x3xf64>, tensor<4x?xf64>) {
  %padded = tensor.pad %a low[1, %i] high[2, 0] {
  ^bb0(%r: index, %c: index):
    tensor.yield %s : f64
  } : tensor<3x?xf64> to tensor<6x?xf64>
  %made = tensor.generate %i {
  ^bb0(%r: index, %c: index):
    %is_diagonal = arith.cmpi eq, %r, %c : index
    %v = scf.if %is_diagonal -> f64 {
      scf.yield %s : f64
    } else {
      %e = tensor.extract %a[%c, %r] : tensor<3x?xf64>
      scf.yield %e : f64
    }
    tensor.yield %v : f64
  } : tensor<?x3xf64>
  %edged = tensor.pad %a low[0, 0] high[1, 0] {
  ^bb0(%r: index, %c: index):
    %e = tensor.extract %a[%i, %c] : tensor<3x?xf64>
    tensor.yield %e : f64
  } : tensor<3x?xf64> to tensor<4x?xf64>
  return %padded, %made, %edged : tensor<6x?xf64>, tensor<?x3xf64>, tensor<4x?xf64>
}

func.func @tiles(%a: tensor<6x4xf64>, %b: tensor<6x4xf64>) -> tensor<6x4xf64> {
  %r = scf.forall (%i, %j) = (0, 0) to (6, 4) step (3, 2) shared_outs(%out = %b) -> tensor<6x4xf64> {
    %x = tensor.extract_slice %a[%i, %j] [3, 2] [1, 1] : tensor<6x4xf64> to tensor<3x2xf64>
    %y = tensor.extract_slice %out[%i, %j] [3, 2] [1, 1] : tensor<6x4xf64> to tensor<3x2xf64>
    %z = arith.mulf %x, %y : tensor<3x2xf64>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %z into %out[%i, %j] [3, 2] [1, 1] : tensor<3x2xf64> into tensor<6x4xf64>
    }
  }
  return %r : tensor<6x4xf64>
}

func.func @iterated(%a: tensor<?xf64>, %n: index) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.while (%t = %a, %k = %c0) : (tensor<?xf64>, index) -> (index, tensor<?xf64>) {
    %again = arith.cmpi sle, %k, %n : index
    scf.condition(%again) %k, %t : index, tensor<?xf64>
  } do {
  ^bb0(%k: index, %t: tensor<?xf64>):
    %wave = math.sin %t : tensor<?xf64>
    %next = arith.mulf %wave, %a : tensor<?xf64>
    %more = arith.addi %k, %c1 : index
    scf.yield %next, %more : tensor<?xf64>, index
  }
  return %r#1 : tensor<?xf64>
}

func.func @buffers(%a: tensor<4xf64>, %m: memref<4xf64>) -> tensor<4xf64> {
  %c1 = arith.constant 1 : index
  %copy = bufferization.alloc_tensor() copy(%a) : tensor<4xf64>
  %square = arith.mulf %copy, %a : tensor<4xf64>
  bufferization.materialize_in_destination %square in writable %m : (tensor<4xf64>, memref<4xf64>) -> ()
  %seen = bufferization.to_buffer %a read_only : tensor<4xf64> to memref<4xf64, strided<[?], offset: ?>>
  %e = memref.load %seen[%c1] : memref<4xf64, strided<[?], offset: ?>>
  %fresh = bufferization.alloc_tensor() : tensor<4xf64>
  %full = linalg.fill ins(%e : f64) outs(%fresh : tensor<4xf64>) -> tensor<4xf64>
  return %full : tensor<4xf64>
}
