// What the CPU's passes make of tensors. `cotan opt` plans for vectors of 16 bytes.
// RUN: cotan opt --passes=simplify,fuse,simplify,dce,winograd,dce,layouts,tile,simplify,dce %s | FileCheck %s

// A product reads panels of its right factor, and meets its epilogue in one threaded loop.
// CHECK-LABEL: func.func @epilogue
// CHECK:       scf.for
// CHECK:         arith.mulf
// CHECK-NOT:   scf.for
// CHECK:         math.tanh
// CHECK:       cotan.threaded
// CHECK-NEXT:  return
func.func @epilogue(%x: tensor<64x512xf32>, %w: tensor<512x600xf32>) -> tensor<64x600xf32> {
  %zero = arith.constant dense<0.0> : tensor<64x600xf32>
  %y = linalg.matmul ins(%x, %w : tensor<64x512xf32>, tensor<512x600xf32>) outs(%zero : tensor<64x600xf32>) -> tensor<64x600xf32>
  %z = math.tanh %y : tensor<64x600xf32>
  return %z : tensor<64x600xf32>
}

// The scores of an attention never exist whole.
// CHECK-LABEL: func.func @attention
// CHECK-NOT:   tensor<8x256x256xf32>
// CHECK:       scf.for
// CHECK-NOT:   tensor<8x256x256xf32>
// CHECK:         math.exp
// CHECK-NOT:   tensor<8x256x256xf32>
// CHECK:       return
func.func @attention(%q: tensor<8x256x32xf32>, %k: tensor<8x32x256xf32>, %v: tensor<8x256x32xf32>) -> tensor<8x256x32xf32> {
  %zero = arith.constant dense<0.0> : tensor<8x256x256xf32>
  %none = arith.constant dense<0.0> : tensor<8x256x32xf32>
  %s = linalg.batch_matmul ins(%q, %k : tensor<8x256x32xf32>, tensor<8x32x256xf32>) outs(%zero : tensor<8x256x256xf32>) -> tensor<8x256x256xf32>
  %p = linalg.softmax dimension(2) ins(%s : tensor<8x256x256xf32>) outs(%zero : tensor<8x256x256xf32>) -> tensor<8x256x256xf32>
  %y = linalg.batch_matmul ins(%p, %v : tensor<8x256x256xf32>, tensor<8x256x32xf32>) outs(%none : tensor<8x256x32xf32>) -> tensor<8x256x32xf32>
  return %y : tensor<8x256x32xf32>
}

// Tiles of 4 by 4 positions become 6 by 6 points, with the channels last.
// CHECK-LABEL: func.func @winograd
// CHECK:       x6x6x64xf32>
func.func @winograd(%x: tensor<4x64x34x34xf32>, %w: tensor<64x64x3x3xf32>) -> tensor<4x64x32x32xf32> {
  %zero = arith.constant dense<0.0> : tensor<4x64x32x32xf32>
  %y = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<4x64x34x34xf32>, tensor<64x64x3x3xf32>) outs(%zero : tensor<4x64x32x32xf32>) -> tensor<4x64x32x32xf32>
  return %y : tensor<4x64x32x32xf32>
}

// Where rounding can flip a result, only the smaller tile is used.
// CHECK-LABEL: func.func @threshold
// CHECK-NOT:   x6x6x
// CHECK:       return
func.func @threshold(%x: tensor<4x64x34x34xf32>, %w: tensor<64x64x3x3xf32>) -> tensor<4x64x32x32xi1> {
  %zero = arith.constant dense<0.0> : tensor<4x64x32x32xf32>
  %y = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<4x64x34x34xf32>, tensor<64x64x3x3xf32>) outs(%zero : tensor<4x64x32x32xf32>) -> tensor<4x64x32x32xf32>
  %z = arith.cmpf ogt, %y, %zero : tensor<4x64x32x32xf32>
  return %z : tensor<4x64x32x32xi1>
}
