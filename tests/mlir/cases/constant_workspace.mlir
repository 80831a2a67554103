// A workspace without a shadow still carries derivatives, and keeps what the function left in it.
// EXPECT: 27 27 27

func.func @f(%x: f64, %work: memref<2xf64>) -> f64 {
  affine.store %x, %work[1] : memref<2xf64>
  affine.for %i = 0 to 2 {
    %old = affine.load %work[1 - %i] : memref<2xf64>
    %new = arith.mulf %old, %x : f64
    affine.store %new, %work[%i] : memref<2xf64>
  }
  %y = affine.load %work[1] : memref<2xf64>
  return %y : f64
}

func.func @main() -> (f64, f64, f64) {
  %x = arith.constant 3.0 : f64
  %one = arith.constant 1.0 : f64
  %work = memref.alloc() : memref<2xf64>
  %forward = enzyme.fwddiff @f(%x, %one, %work) {
    activity = [#enzyme<activity enzyme_dup>, #enzyme<activity enzyme_const>], ret_activity = [#enzyme<activity enzyme_dupnoneed>]
  } : (f64, f64, memref<2xf64>) -> f64
  %reverse = enzyme.autodiff @f(%x, %work, %one) {
    activity = [#enzyme<activity enzyme_active>, #enzyme<activity enzyme_const>], ret_activity = [#enzyme<activity enzyme_activenoneed>]
  } : (f64, memref<2xf64>, f64) -> f64
  %left = affine.load %work[1] : memref<2xf64>
  memref.dealloc %work : memref<2xf64>
  return %forward, %reverse, %left : f64, f64, f64
}
