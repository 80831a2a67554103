// Three equal elements, of which the first is x and the others are constants. In a pooling the first
// takes the whole derivative, on tensors and on memrefs. Two operands of a maximum share it, and a
// clamp at its bound keeps it.
// EXPECT: 1 1 0.5 1 1 1 0.5 1

func.func @f(%x: f64) -> tensor<4xf64> {
  %c0 = arith.constant 0 : index
  %two = arith.constant 2.0 : f64
  %nine = arith.constant 9.0 : f64
  %row = tensor.from_elements %x, %two, %two : tensor<1x3x1xf64>
  %window = tensor.empty() : tensor<3xf64>
  %low = arith.constant dense<0xFFF0000000000000> : tensor<1x1x1xf64>
  %pooled = linalg.pooling_nwc_max ins(%row, %window : tensor<1x3x1xf64>, tensor<3xf64>) outs(%low : tensor<1x1x1xf64>) -> tensor<1x1x1xf64>
  %0 = tensor.extract %pooled[%c0, %c0, %c0] : tensor<1x1x1xf64>

  %buffer = bufferization.to_buffer %row : tensor<1x3x1xf64> to memref<1x3x1xf64>
  %shape = memref.alloca() : memref<3xf64>
  %out = bufferization.to_buffer %low : tensor<1x1x1xf64> to memref<1x1x1xf64>
  linalg.pooling_nwc_max ins(%buffer, %shape : memref<1x3x1xf64>, memref<3xf64>) outs(%out : memref<1x1x1xf64>)
  %1 = affine.load %out[0, 0, 0] : memref<1x1x1xf64>

  %2 = arith.maximumf %x, %two : f64
  %3 = math.clampf %x to [%two, %nine] : f64
  %all = tensor.from_elements %0, %1, %2, %3 : tensor<4xf64>
  return %all : tensor<4xf64>
}

func.func @main() -> (f64, f64, f64, f64, f64, f64, f64, f64) {
  %c0 = arith.constant 0 : index
  %x = arith.constant 2.0 : f64
  %one = arith.constant 1.0 : f64
  %each = arith.constant dense<[[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, 1.0]]> : tensor<4x4xf64>
  %forward = enzyme.fwddiff @f(%x, %one) {
    activity = [#enzyme<activity enzyme_dup>], ret_activity = [#enzyme<activity enzyme_dupnoneed>]
  } : (f64, f64) -> tensor<4xf64>
  %reverse = enzyme.autodiff @f(%x, %each) {
    activity = [#enzyme<activity enzyme_active>], ret_activity = [#enzyme<activity enzyme_activenoneed>], width = 4
  } : (f64, tensor<4x4xf64>) -> tensor<4xf64>
  %both = tensor.concat dim(0) %forward, %reverse : (tensor<4xf64>, tensor<4xf64>) -> tensor<8xf64>
  %lanes = vector.transfer_read %both[%c0], %one : tensor<8xf64>, vector<8xf64>
  %r:8 = vector.to_elements %lanes : vector<8xf64>
  return %r#0, %r#1, %r#2, %r#3, %r#4, %r#5, %r#6, %r#7 : f64, f64, f64, f64, f64, f64, f64, f64
}
