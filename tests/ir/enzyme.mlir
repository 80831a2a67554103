// RUN: cotan opt %s | FileCheck %s
func.func private @f(f64, !llvm.ptr, i32) -> f64

// CHECK: %[[Y:.*]], %[[DX:.*]] = "cotan.derivative"(%0, %1, %2, %3, %0) {symbol = @f, mode = "reverse", width = 1, arguments = "adc", results = "a"}
// CHECK: %{{.*}}, %[[DY:.*]] = "cotan.derivative"(%0, %0, %1, %3) {symbol = @f, mode = "forward", width = 1, arguments = "dcc", results = "d"}
// CHECK: return %[[Y]], %[[DX]], %[[DY]]
func.func @main(%x: f64, %p: !llvm.ptr, %dp: !llvm.ptr, %n: i32) -> (f64, f64, f64) {
  %r:2 = enzyme.autodiff @f(%x, %p, %dp, %n, %x) {
    activity = [#enzyme<activity enzyme_active>, #enzyme<activity enzyme_dup>, #enzyme<activity enzyme_const>],
    ret_activity = [#enzyme<activity enzyme_active>]
  } : (f64, !llvm.ptr, !llvm.ptr, i32, f64) -> (f64, f64)
  %dy = enzyme.fwddiff @f(%x, %x, %p, %n) {
    activity = [#enzyme<activity enzyme_dup>, #enzyme<activity enzyme_const>, #enzyme<activity enzyme_const>],
    ret_activity = [#enzyme<activity enzyme_dupnoneed>]
  } : (f64, f64, !llvm.ptr, i32) -> f64
  return %r#0, %r#1, %dy : f64, f64, f64
}
