// Ops that mlir-opt has no pass to lower, each against the same thing written with other ops.
// REQUIRES: mlir
// RUN: %python %S/Inputs/against_mlir.py %s

func.func @softmax(%a: tensor<2x?x3xf64>, %m: memref<2x?x3xf64>) -> tensor<2x?x3xf64> {
  %y = linalg.softmax dimension(1) ins(%a : tensor<2x?x3xf64>) outs(%a : tensor<2x?x3xf64>) -> tensor<2x?x3xf64>
  linalg.softmax dimension(1) ins(%m : memref<2x?x3xf64>) outs(%m : memref<2x?x3xf64>)
  return %y : tensor<2x?x3xf64>
}

func.func private @normalized(%a: tensor<2x?x3xf64>) -> tensor<2x?x3xf64> {
  %zeros = arith.constant dense<0.0> : tensor<2x3xf64>
  %weights = math.exp %a : tensor<2x?x3xf64>
  %sums = linalg.reduce { arith.addf } ins(%weights : tensor<2x?x3xf64>) outs(%zeros : tensor<2x3xf64>) dimensions = [1]
  %spread = linalg.broadcast ins(%sums : tensor<2x3xf64>) outs(%a : tensor<2x?x3xf64>) dimensions = [1]
  %y = arith.divf %weights, %spread : tensor<2x?x3xf64>
  return %y : tensor<2x?x3xf64>
}

func.func @softmax.reference(%a: tensor<2x?x3xf64>, %m: memref<2x?x3xf64>) -> tensor<2x?x3xf64> {
  %y = call @normalized(%a) : (tensor<2x?x3xf64>) -> tensor<2x?x3xf64>
  %t = bufferization.to_tensor %m restrict : memref<2x?x3xf64> to tensor<2x?x3xf64>
  %z = call @normalized(%t) : (tensor<2x?x3xf64>) -> tensor<2x?x3xf64>
  bufferization.materialize_in_destination %z in writable %m : (tensor<2x?x3xf64>, memref<2x?x3xf64>) -> ()
  return %y : tensor<2x?x3xf64>
}

func.func @pack(%a: tensor<4x5xf64>, %s: f64) -> (tensor<2x2x3x2xf64>, tensor<4x5xf64>) {
  %room = tensor.empty() : tensor<2x2x3x2xf64>
  %tiles = linalg.pack %a padding_value(%s : f64) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [3, 2]
      into %room : tensor<4x5xf64> -> tensor<2x2x3x2xf64>
  %back = linalg.unpack %tiles outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [3, 2]
      into %a : tensor<2x2x3x2xf64> -> tensor<4x5xf64>
  return %tiles, %back : tensor<2x2x3x2xf64>, tensor<4x5xf64>
}

func.func @pack.reference(%a: tensor<4x5xf64>, %s: f64) -> (tensor<2x2x3x2xf64>, tensor<4x5xf64>) {
  %padded = tensor.pad %a low[0, 0] high[0, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %s : f64
  } : tensor<4x5xf64> to tensor<4x6xf64>
  %split = tensor.expand_shape %padded [[0, 1], [2, 3]] output_shape [2, 2, 2, 3] : tensor<4x6xf64> into tensor<2x2x2x3xf64>
  %room = tensor.empty() : tensor<2x2x3x2xf64>
  %tiles = linalg.transpose ins(%split : tensor<2x2x2x3xf64>) outs(%room : tensor<2x2x3x2xf64>) permutation = [2, 0, 3, 1]
  return %tiles, %a : tensor<2x2x3x2xf64>, tensor<4x5xf64>
}

func.func @gather(%a: tensor<4x3xf64>, %b: tensor<4x3xf64>) -> (tensor<2x3xf64>, tensor<4x3xf64>) {
  %from = arith.constant dense<[[3], [1]]> : tensor<2x1xindex>
  %to = arith.constant dense<[[0], [2]]> : tensor<2x1xi32>
  %rows = tensor.gather %a[%from] gather_dims([0]) : (tensor<4x3xf64>, tensor<2x1xindex>) -> tensor<2x3xf64>
  %all = tensor.scatter %rows into %b[%to] scatter_dims([0]) unique
      : (tensor<2x3xf64>, tensor<4x3xf64>, tensor<2x1xi32>) -> tensor<4x3xf64>
  return %rows, %all : tensor<2x3xf64>, tensor<4x3xf64>
}

func.func @gather.reference(%a: tensor<4x3xf64>, %b: tensor<4x3xf64>) -> (tensor<2x3xf64>, tensor<4x3xf64>) {
  %last = tensor.extract_slice %a[3, 0] [1, 3] [1, 1] : tensor<4x3xf64> to tensor<1x3xf64>
  %second = tensor.extract_slice %a[1, 0] [1, 3] [1, 1] : tensor<4x3xf64> to tensor<1x3xf64>
  %rows = tensor.concat dim(0) %last, %second : (tensor<1x3xf64>, tensor<1x3xf64>) -> tensor<2x3xf64>
  %all = tensor.insert_slice %rows into %b[0, 0] [2, 3] [2, 1] : tensor<2x3xf64> into tensor<4x3xf64>
  return %rows, %all : tensor<2x3xf64>, tensor<4x3xf64>
}

func.func @scan(%a: f64, %b: f64, %c: f64) -> (f64, f64, f64, f64) {
  %v = vector.from_elements %a, %b, %c : vector<3xf64>
  %start = vector.broadcast %c : f64 to vector<f64>
  %in:2 = vector.scan <mul>, %v, %start {inclusive = true, reduction_dim = 0} : vector<3xf64>, vector<f64>
  %ex:2 = vector.scan <add>, %v, %start {inclusive = false, reduction_dim = 0} : vector<3xf64>, vector<f64>
  %0 = vector.extract %in#0[1] : f64 from vector<3xf64>
  %1 = vector.extract %in#1[] : f64 from vector<f64>
  %2 = vector.extract %ex#0[0] : f64 from vector<3xf64>
  %3 = vector.extract %ex#0[2] : f64 from vector<3xf64>
  return %0, %1, %2, %3 : f64, f64, f64, f64
}

func.func @scan.reference(%a: f64, %b: f64, %c: f64) -> (f64, f64, f64, f64) {
  %ab = arith.mulf %a, %b : f64
  %abc = arith.mulf %ab, %c : f64
  %ca = arith.addf %c, %a : f64
  %cab = arith.addf %ca, %b : f64
  return %ab, %abc, %c, %cab : f64, f64, f64, f64
}

func.func @classes(%x: f64, %y: f64) -> (f64, f64, i1, i1, i1, i1) {
  %low = arith.constant -0.1 : f64
  %infinity = arith.constant 0xFFF0000000000000 : f64
  %tiny = arith.constant 0x000FFFFFFFFFFFFF : f64
  %least = arith.constant 0x0010000000000000 : f64
  %0 = math.clampf %x to [%low, %y] : f64
  %1 = math.clampf %y to [%low, %x] : f64
  %2 = math.isinf %infinity : f64
  %3 = math.isinf %x : f64
  %4 = math.isnormal %tiny : f64
  %5 = math.isnormal %least : f64
  return %0, %1, %2, %3, %4, %5 : f64, f64, i1, i1, i1, i1
}

func.func @classes.reference(%x: f64, %y: f64) -> (f64, f64, i1, i1, i1, i1) {
  %yes = arith.constant true
  %no = arith.constant false
  %less = arith.minimumf %x, %y : f64
  return %less, %less, %yes, %no, %no, %yes : f64, f64, i1, i1, i1, i1
}
