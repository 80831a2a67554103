// Text of the dialects that is malformed, too large or not supported.
// RUN: %python %S/../ir/Inputs/expect_errors.py %s
func.func private @g(memref<4xf64>)
// cases

func.func private @f(memref<*xf64>)  // error: unranked types are not supported

func.func private @f(vector<[4]xf64>)  // error: scalable vectors are not supported

func.func private @f(vector<64x65xf64>)  // error: more than 4096 elements

func.func private @f(tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf64>)  // error: more than 16 axes

func.func private @f(tensor<1048576x1048576xf64>)  // error: 2^40 elements or more

func.func private @f(tensor<4xf64, "sparse">)  // error: encodings

func.func private @f(tensor<4xcomplex<f64>>)  // error: unknown type 'complex'

func.func private @f(memref<2xmemref<f64>>)  // error: cannot hold memref<f64>

func.func private @f(memref<4xf64, strided<[1, 2]>>)  // error: one stride for each axis

func.func private @f(memref<4xf64, affine_map<(i) -> (i mod 2)>>)  // error: has no strides

memref.global @big : memref<1000000000xf64> = uninitialized  // error: more than 1 GiB

func.func @f(%x: f64, %i: index, %t: tensor<4xf64>, %m: memref<4xf64>, %v: vector<4xf64>) {
  %y = arith.constant dense<[1.0, 2.0]> : tensor<3xf64>  // error: must have 3 items
  return
}

func.func @f(%x: f64, %i: index, %t: tensor<4xf64>, %m: memref<4xf64>, %v: vector<4xf64>) {
  %y = arith.constant dense<"0x0102"> : tensor<3xf64>  // error: are not the elements of tensor<3xf64>
  return
}

func.func @f(%x: f64, %i: index, %t: tensor<4xf64>, %m: memref<4xf64>, %v: vector<4xf64>) {
  %y = arith.constant dense_resource<gone> : tensor<3xf64>  // error: lacks the resource <gone>
  return
}

func.func @f(%x: f64, %i: index, %t: tensor<4xf64>, %m: memref<4xf64>, %v: vector<4xf64>) {
  %y = memref.load %m[%i, %i] : memref<4xf64>  // error: has too many operands
  return
}

func.func @f(%x: f64, %i: index, %t: tensor<4xf64>, %m: memref<4xf64>, %v: vector<4xf64>) {
  %y = memref.load %m[%x] : memref<4xf64>  // error: needs index as operand 1, not f64
  return
}

func.func @f(%x: f64, %i: index, %t: tensor<4xf64>, %m: memref<4xf64>, %v: vector<4xf64>) {
  %y = memref.load %m[%i] : memref<5xf64>  // error: %m is memref<4xf64>, but is used as memref<5xf64>
  return
}

func.func @f(%x: f64, %i: index, %t: tensor<4xf64>, %m: memref<4xf64>, %v: vector<4xf64>) {
  %y = memref.subview %m[2] [3] [1] : memref<4xf64> to memref<3xf64, strided<[1], offset: 2>>  // error: is out of bounds
  return
}

func.func @f(%x: f64, %i: index, %t: tensor<4xf64>, %m: memref<4xf64>, %v: vector<4xf64>) {
  %y = memref.subview %m[0] [2] [2] : memref<4xf64> to memref<2xf64>  // error: does not give a memref<2xf64>
  return
}

func.func @f(%x: f64, %i: index, %t: tensor<4xf64>, %m: memref<4xf64>, %v: vector<4xf64>) {
  %y = tensor.cast %t : tensor<4xf64> to tensor<5xf64>  // error: needs the sizes 4 and 5 to be equal
  return
}

func.func @f(%x: f64, %i: index, %t: tensor<4xf64>, %m: memref<4xf64>, %v: vector<4xf64>) {
  %y = linalg.conv_1d ins(%t, %t : tensor<4xf64>, tensor<4xf64>) outs(%t : tensor<4xf64>) -> tensor<4xf64>  // error: reaches beyond the size of an operand
  return
}

func.func @f(%x: f64, %i: index, %t: tensor<4xf64>, %m: memref<4xf64>, %v: vector<4xf64>) {
  %y = linalg.matmul ins(%t, %t : tensor<4xf64>, tensor<4xf64>) outs(%t : tensor<4xf64>) -> tensor<4xf64>  // error: needs operand 0 to have 2 axes, not 1
  return
}

func.func @f(%x: f64, %i: index, %t: tensor<4xf64>, %m: memref<4xf64>, %v: vector<4xf64>) {
  %y = linalg.index 0 : index  // error: needs a structured op around it
  return
}

func.func @f(%x: f64, %i: index, %t: tensor<4xf64>, %m: memref<4xf64>, %v: vector<4xf64>) {
  %y = affine.apply affine_map<(a) -> (b)>(%i)  // error: no dimension or symbol 'b'
  return
}

func.func @f(%x: f64, %i: index, %t: tensor<4xf64>, %m: memref<4xf64>, %v: vector<4xf64>) {
  %y = vector.shape_cast %v : vector<4xf64> to vector<3xf64>  // error: does not give a vector<3xf64>
  return
}

func.func @f(%x: f64, %i: index, %t: tensor<4xf64>, %m: memref<4xf64>, %v: vector<4xf64>) {
  %y = vector.mask %v { math.sin %v : vector<4xf64> } : vector<4xi1> -> vector<4xf64>  // error: cannot mask math.sin
  return
}

func.func @f(%x: f64, %i: index, %t: tensor<4xf64>, %m: memref<4xf64>, %v: vector<4xf64>) {
  scf.execute_region -> memref<4xf64> { cf.br ^a ^a: %y = memref.alloca() : memref<4xf64> }  // error: move it to the start of the function
  return
}

func.func @f(%x: f64, %i: index, %t: tensor<4xf64>, %m: memref<4xf64>, %v: vector<4xf64>) {
  %y = memref.alloca() : memref<5xf64>
  call @g(%y) : (memref<5xf64>) -> ()  // error: must take (memref<4xf64>), not (memref<5xf64>)
  return
}

func.func @f(%x: f64, %i: index, %t: tensor<4xf64>, %m: memref<4xf64>, %v: vector<4xf64>) {
  enzyme.autodiff @g(%m) {activity = [#enzyme<activity enzyme_active>], ret_activity = []} : (memref<4xf64>) -> ()  // error: as it is a memref; duplicate it
  return
}

func.func @f(%x: f64, %i: index, %t: tensor<4xf64>, %m: memref<4xf64>, %v: vector<4xf64>) {
  %all = memref.alloca() : memref<8xf64>
  %d = memref.subview %all[0] [4] [2] : memref<8xf64> to memref<4xf64, strided<[2]>>
  enzyme.autodiff @g(%m, %d) {activity = [#enzyme<activity enzyme_dup>], ret_activity = []} : (memref<4xf64>, memref<4xf64, strided<[2]>>) -> ()  // error: needs each shadow to have the strides of its memref
  return
}

func.func @f(%v: vector<4096xf32>, %s: f32) {
  %y = vector.contract {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> ()>]} %v, %v, %s : vector<4096xf32>, vector<4096xf32> into f32  // error: past 2 million scalar values
}

func.func @f(%m: memref<4xf64>) {
  %last = affine.for %i = 0 to 9 iter_args(%old = %m) -> memref<4xf64> {
    %new = memref.alloca() : memref<4xf64>  // error: lasts for one iteration
    affine.yield %new : memref<4xf64>
  }
  return
}

func.func private @integrate(%f: (f64) -> f64) -> f64  // error: cannot pass a function to or from another file
