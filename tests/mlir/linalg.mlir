// The structured ops whose bodies are in the text, as kernels and as loops.
// REQUIRES: mlir
// RUN: %python %S/Inputs/against_mlir.py %s
// ALSO: --linalg-generalize-named-ops --linalg-fuse-elementwise-ops
// ALSO: --one-shot-bufferize="bufferize-function-boundaries allow-return-allocs-from-loops" --buffer-deallocation-pipeline
// ALSO: --one-shot-bufferize="bufferize-function-boundaries allow-return-allocs-from-loops" --convert-linalg-to-affine-loops
// ALSO: --one-shot-bufferize="bufferize-function-boundaries allow-return-allocs-from-loops" --convert-linalg-to-parallel-loops
#same = affine_map<(i, j) -> (i, j)>
#rows = affine_map<(i, j) -> (i)>
#by_rows = {indexing_maps = [#same, #rows], iterator_types = ["parallel", "reduction"]}

func.func @two_results(%a: tensor<?x4xf64>, %s: f64, %t: tensor<4x?xf64>, %r: tensor<?xf64>) -> (tensor<4x?xf64>, tensor<?xf64>) {
  %y:2 = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, 3 - j)>, affine_map<(i, j) -> ()>, affine_map<(i, j) -> (j, i)>, #rows],
      iterator_types = ["parallel", "reduction"]}
      ins(%a, %s : tensor<?x4xf64>, f64) outs(%t, %r : tensor<4x?xf64>, tensor<?xf64>) {
  ^bb0(%e: f64, %k: f64, %old: f64, %sum: f64):
    %j = linalg.index 1 : index
    %whole = arith.index_cast %j : index to i32
    %real = arith.sitofp %whole : i32 to f64
    %p = math.fma %e, %k, %real : f64
    %q = arith.mulf %p, %old : f64
    %less = arith.subf %sum, %q : f64
    linalg.yield %q, %less : f64, f64
  } -> (tensor<4x?xf64>, tensor<?xf64>)
  return %y#0, %y#1 : tensor<4x?xf64>, tensor<?xf64>
}

func.func @recurrence(%a: tensor<3x4xf64>, %r: tensor<3xf64>) -> tensor<3xf64> {
  %y = linalg.generic #by_rows ins(%a : tensor<3x4xf64>) outs(%r : tensor<3xf64>) {
  ^bb0(%e: f64, %state: f64):
    %p = arith.mulf %e, %state : f64
    %next = arith.addf %state, %p : f64
    linalg.yield %next : f64
  } -> tensor<3xf64>
  return %y : tensor<3xf64>
}

func.func @last_wins(%a: tensor<3x4xf64>, %r: tensor<3xf64>) -> tensor<3xf64> {
  %y = linalg.generic #by_rows ins(%a : tensor<3x4xf64>) outs(%r : tensor<3xf64>) {
  ^bb0(%e: f64, %old: f64):
    linalg.yield %e : f64
  } -> tensor<3xf64>
  return %y : tensor<3xf64>
}

func.func @argmax(%a: tensor<?x4xf64>, %r: tensor<?xf64>, %at: tensor<?xi64>) -> (tensor<?xf64>, tensor<?xi64>) {
  %y:2 = linalg.generic {indexing_maps = [#same, #rows, #rows], iterator_types = ["parallel", "reduction"]}
      ins(%a : tensor<?x4xf64>) outs(%r, %at : tensor<?xf64>, tensor<?xi64>) {
  ^bb0(%e: f64, %best: f64, %where: i64):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %beats = arith.cmpf ogt, %e, %best : f64
    %most = arith.maximumf %e, %best : f64
    %which = arith.select %beats, %here, %where : i64
    linalg.yield %most, %which : f64, i64
  } -> (tensor<?xf64>, tensor<?xi64>)
  return %y#0, %y#1 : tensor<?xf64>, tensor<?xi64>
}

func.func @diagonal(%a: tensor<3xf64>, %m: tensor<3x3xf64>) -> tensor<3x3xf64> {
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
      ins(%a : tensor<3xf64>) outs(%m : tensor<3x3xf64>) {
  ^bb0(%e: f64, %old: f64):
    %p = arith.mulf %e, %old : f64
    linalg.yield %p : f64
  } -> tensor<3x3xf64>
  return %y : tensor<3x3xf64>
}

func.func private @cube(%x: f64) -> f64 {
  %square = arith.mulf %x, %x : f64
  %cube = arith.mulf %square, %x : f64
  return %cube : f64
}

func.func @maps(%a: tensor<?x3xf64>, %b: tensor<?x3xf64>) -> (tensor<?x3xf64>, tensor<3x?xf64>, tensor<?x2x3xf64>) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %a, %c0 : tensor<?x3xf64>
  %gap = linalg.map { arith.subf } ins(%a, %b : tensor<?x3xf64>, tensor<?x3xf64>) outs(%b : tensor<?x3xf64>)
  %cubes = linalg.map ins(%gap : tensor<?x3xf64>) outs(%a : tensor<?x3xf64>) (%e: f64, %old: f64) {
    %cube = func.call @cube(%e) : (f64) -> f64
    linalg.yield %cube : f64
  }
  %tall = tensor.empty(%n) : tensor<3x?xf64>
  %turned = linalg.transpose ins(%gap : tensor<?x3xf64>) outs(%tall : tensor<3x?xf64>) permutation = [1, 0]
  %deep = tensor.empty(%n) : tensor<?x2x3xf64>
  %spread = linalg.broadcast ins(%cubes : tensor<?x3xf64>) outs(%deep : tensor<?x2x3xf64>) dimensions = [1]
  return %cubes, %turned, %spread : tensor<?x3xf64>, tensor<3x?xf64>, tensor<?x2x3xf64>
}

func.func @reductions(%a: tensor<2x3x4xf64>, %r: tensor<3xf64>, %flags: tensor<3x2xi1>, %any: tensor<3xi1>)
    -> (tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xi1>, tensor<3xi1>) {
  %floor = arith.constant dense<-5.0> : tensor<3xf64>
  %product = linalg.reduce { arith.mulf } ins(%a : tensor<2x3x4xf64>) outs(%r : tensor<3xf64>) dimensions = [0, 2]
  %least = linalg.reduce { arith.minimumf } ins(%a : tensor<2x3x4xf64>) outs(%r : tensor<3xf64>) dimensions = [0, 2]
  %most = linalg.reduce { arith.maxnumf } ins(%a : tensor<2x3x4xf64>) outs(%floor : tensor<3xf64>) dimensions = [0, 2]
  %mixed = linalg.reduce ins(%a : tensor<2x3x4xf64>) outs(%r : tensor<3xf64>) dimensions = [0, 2] (%e: f64, %sum: f64) {
    %next = arith.subf %e, %sum : f64
    linalg.yield %next : f64
  }
  %some = linalg.reduce { arith.ori } ins(%flags : tensor<3x2xi1>) outs(%any : tensor<3xi1>) dimensions = [1]
  %all = linalg.reduce { arith.andi } ins(%flags : tensor<3x2xi1>) outs(%any : tensor<3xi1>) dimensions = [1]
  return %product, %least, %most, %mixed, %some, %all
      : tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xi1>, tensor<3xi1>
}

func.func @in_memory(%a: memref<2x3x4xf64>, %b: memref<3x4x2xf64>, %c: memref<?x?xf64>, %d: memref<?x?xf64>) {
  linalg.transpose ins(%a : memref<2x3x4xf64>) outs(%b : memref<3x4x2xf64>) permutation = [1, 2, 0]
  linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%c, %c : memref<?x?xf64>, memref<?x?xf64>) outs(%d : memref<?x?xf64>)
  linalg.mul ins(%c, %d : memref<?x?xf64>, memref<?x?xf64>) outs(%c : memref<?x?xf64>)
  return
}

func.func @converting(%a: tensor<2x3xi8>, %b: tensor<3xf32>, %c: tensor<2xf64>, %d: tensor<2x3xf64>) -> (tensor<2xf64>, tensor<2x3xf64>) {
  %y = linalg.contract indexing_maps = [#same, affine_map<(i, j) -> (j)>, #rows]
      ins(%a, %b : tensor<2x3xi8>, tensor<3xf32>) outs(%c : tensor<2xf64>) -> tensor<2xf64>
  %z = linalg.copy {cast = #linalg.type_fn<cast_unsigned>} ins(%a : tensor<2x3xi8>) outs(%d : tensor<2x3xf64>) -> tensor<2x3xf64>
  %w = linalg.elementwise kind=#linalg.elementwise_kind<mul> indexing_maps = [#rows, #same, #same]
      ins(%y, %z : tensor<2xf64>, tensor<2x3xf64>) outs(%d : tensor<2x3xf64>) -> tensor<2x3xf64>
  return %y, %w : tensor<2xf64>, tensor<2x3xf64>
}
