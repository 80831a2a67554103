// Products and convolutions of odd sizes in tiles, with their gradients.
// REQUIRES: numpy
// DEFINE: %{compare} = %emulated COTAN_PTXAS= %numpy %S/Inputs/against_cpu.py %s %t
// RUN: %{compare} -- --target cuda:sm_80 | count 8
// RUN: %{compare} --only 'odd|convolution' -- --target hip:gfx90a --interpret | count 2
// RUN: %{compare} --only halves --value --pipelines 4 -- --target cuda:sm_90 | count 8

// Neither factor lies in whole chunks, and the sums start from an input.
func.func @odd(%a: tensor<35x77xf32>, %b: tensor<77x41xf32>, %c: tensor<35x41xf32>) -> tensor<35x41xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<35x77xf32>, tensor<77x41xf32>) outs(%c : tensor<35x41xf32>) -> tensor<35x41xf32>
  return %r : tensor<35x41xf32>
}

// Nothing is copied first. The two adjoints have their chunks the other ways round.
func.func @halves(%a: tensor<40x136xf16>, %b: tensor<136x24xf16>) -> tensor<40x24xf16> {
  %a32 = arith.extf %a : tensor<40x136xf16> to tensor<40x136xf32>
  %b32 = arith.extf %b : tensor<136x24xf16> to tensor<136x24xf32>
  %zero = arith.constant dense<0.0> : tensor<40x24xf32>
  %r = linalg.matmul ins(%a32, %b32 : tensor<40x136xf32>, tensor<136x24xf32>) outs(%zero : tensor<40x24xf32>) -> tensor<40x24xf32>
  %h = arith.truncf %r : tensor<40x24xf32> to tensor<40x24xf16>
  return %h : tensor<40x24xf16>
}

// sizes: 2 9 13 2 13 11 2 9 11
func.func @dynamic(%a: tensor<?x?x?xbf16>, %b: tensor<?x?x?xbf16>, %c: tensor<?x?x?xf32>) -> tensor<?x?x?xf32> {
  %r = linalg.batch_matmul ins(%a, %b : tensor<?x?x?xbf16>, tensor<?x?x?xbf16>) outs(%c : tensor<?x?x?xf32>) -> tensor<?x?x?xf32>
  return %r : tensor<?x?x?xf32>
}

// The depth is cut into parts.
func.func @deep(%a: tensor<9x531xf64>, %b: tensor<531x8xf64>, %c: tensor<9x8xf64>) -> tensor<9x8xf64> {
  %r = linalg.matmul ins(%a, %b : tensor<9x531xf64>, tensor<531x8xf64>) outs(%c : tensor<9x8xf64>) -> tensor<9x8xf64>
  return %r : tensor<9x8xf64>
}

// The windows of the adjoint by the image overlap.
func.func @convolution(%x: tensor<2x5x9x11xf32>, %w: tensor<10x5x3x3xf32>) -> tensor<2x10x4x5xf32> {
  %zero = arith.constant dense<0.0> : tensor<2x10x4x5xf32>
  %r = linalg.conv_2d_nchw_fchw {strides = dense<2> : vector<2xi64>, dilations = dense<1> : vector<2xi64>}
      ins(%x, %w : tensor<2x5x9x11xf32>, tensor<10x5x3x3xf32>) outs(%zero : tensor<2x10x4x5xf32>) -> tensor<2x10x4x5xf32>
  return %r : tensor<2x10x4x5xf32>
}

// No index is a plain axis, so the windows are written out.
func.func @one_channel(%x: tensor<40xf32>, %w: tensor<9x7xf32>) -> tensor<9x34xf32> {
  %zero = arith.constant dense<0.0> : tensor<9x34xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(f, i, k) -> (i + k)>, affine_map<(f, i, k) -> (f, k)>, affine_map<(f, i, k) -> (f, i)>],
                       iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%x, %w : tensor<40xf32>, tensor<9x7xf32>) outs(%zero : tensor<9x34xf32>) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %e = math.exp %a : f32
    %p = arith.mulf %e, %b : f32
    %s = arith.addf %sum, %p : f32
    linalg.yield %s : f32
  } -> tensor<9x34xf32>
  return %r : tensor<9x34xf32>
}

// sizes: 0 0
func.func @no_depth(%a: tensor<9x?xf32>, %b: tensor<?x12xf32>) -> tensor<9x12xf32> {
  %three = arith.constant dense<3.0> : tensor<9x12xf32>
  %r = linalg.matmul ins(%a, %b : tensor<9x?xf32>, tensor<?x12xf32>) outs(%three : tensor<9x12xf32>) -> tensor<9x12xf32>
  return %r : tensor<9x12xf32>
}

func.func @integers(%a: tensor<9x10xi32>, %b: tensor<10x12xi32>, %x: f32) -> (tensor<9x12xi32>, f32) {
  %one = arith.constant dense<1> : tensor<9x12xi32>
  %r = linalg.matmul ins(%a, %b : tensor<9x10xi32>, tensor<10x12xi32>) outs(%one : tensor<9x12xi32>) -> tensor<9x12xi32>
  return %r, %x : tensor<9x12xi32>, f32
}
