// The other half of ../export.mlir.
!row = memref<?xf64, strided<[?], offset: ?>>

func.func private @report(%m: !row, %i: index) {
  %e = memref.load %m[%i] : !row
  vector.print %e : f64
  return
}

memref.global "private" @numbers : memref<6xf64> = dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k = arith.constant dense<[7.0, 5.0]> : vector<2xf64>
  %fixed = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf64>
  %x = tensor.cast %fixed : tensor<3xf64> to tensor<?xf64>
  %dx, %dk = call @gradient(%x, %k) : (tensor<?xf64>, vector<2xf64>) -> (tensor<?xf64>, vector<2xf64>)
  %0 = tensor.extract %dx[%c0] : tensor<?xf64>
  %1 = tensor.extract %dx[%c1] : tensor<?xf64>
  %c2 = arith.constant 2 : index
  %2 = tensor.extract %dx[%c2] : tensor<?xf64>
  vector.print %0 : f64
  vector.print %1 : f64
  vector.print %2 : f64
  %by_second = vector.extract %dk[1] : f64 from vector<2xf64>
  vector.print %by_second : f64

  %all = memref.get_global @numbers : memref<6xf64>
  %even = memref.subview %all[1] [3] [2] : memref<6xf64> to memref<3xf64, strided<[2], offset: 1>>
  %any = memref.cast %even : memref<3xf64, strided<[2], offset: 1>> to !row
  %rest, %left = call @tail(%any, %c1) : (!row, index) -> (!row, index)
  call @report(%rest, %c1) : (!row, index) -> ()
  vector.print %left : index
  return
}
