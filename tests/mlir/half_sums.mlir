// The adjoints of a gather, a splat and a broadcast are summed in f32. In f16 they would stop at 2048.
// RUN: cotan run %s --entry slopes --input 1 | FileCheck %s
// RUN: cotan opt %s --passes=default --interpret --entry slopes --input 1 | FileCheck %s
// CHECK:      {{^}}3000{{$}}
// CHECK-NEXT: {{^}}6000{{$}}
// CHECK-NEXT: {{^}}6000{{$}}
func.func private @spread(%t: tensor<2xf16>, %x: f16, %y: f16) -> tensor<6000xf16> {
  %two = arith.constant 2 : index
  %all = tensor.splat %x : tensor<6000xf16>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%all : tensor<6000xf16>) {
  ^bb0(%old: f16):
    %i = linalg.index 0 : index
    %j = arith.remui %i, %two : index
    %v = tensor.extract %t[%j] : tensor<2xf16>
    %a = arith.addf %v, %old : f16
    %b = arith.addf %a, %y : f16
    linalg.yield %b : f16
  } -> tensor<6000xf16>
  return %r : tensor<6000xf16>
}

func.func @slopes(%wide: f32) -> (f16, f16, f16) {
  %x = arith.truncf %wide : f32 to f16
  %t = tensor.splat %x : tensor<2xf16>
  %seed = tensor.splat %x : tensor<6000xf16>
  %d:3 = enzyme.autodiff @spread(%t, %x, %x, %seed) {
    activity = [#enzyme<activity enzyme_active>, #enzyme<activity enzyme_active>, #enzyme<activity enzyme_active>],
    ret_activity = [#enzyme<activity enzyme_activenoneed>]
  } : (tensor<2xf16>, f16, f16, tensor<6000xf16>) -> (tensor<2xf16>, f16, f16)
  %zero = arith.constant 0 : index
  %first = tensor.extract %d#0[%zero] : tensor<2xf16>
  return %first, %d#1, %d#2 : f16, f16, f16
}
