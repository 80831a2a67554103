// On AMD a pinned argument is loaded anew, from the place that the code object gives it.
// RUN: rm -rf %t && cotan build %s -o %t --target hip:gfx906 --wrapper-opt O0 --emit hsaco
// RUN: (llvm-readelf --notes %t/*.hsaco && llvm-objdump -d %t/*.hsaco) | FileCheck %s

// CHECK:      .offset: [[#NARROW:]]{{[[:space:]]+}}.size: 4
// CHECK:      .offset: [[#WIDE:]]{{[[:space:]]+}}.size: 8
// CHECK-DAG:  s_load_dword s{{.*}} offset:[[#%#x,NARROW]]
// CHECK-DAG:  s_load_dwordx2 s{{.*}} offset:[[#%#x,WIDE]]
func.func private @kernel(%p: !llvm.ptr, %a: i1, %b: i16, %c: i8, %narrow: f32, %d: i8, %wide: f64)
    attributes {cotan.kernel, cotan.block = [1, 1, 1]} {
  %x = "cotan.pin"(%narrow) : (f32) -> f32
  %y = "cotan.pin"(%wide) : (f64) -> f64
  %z = arith.extf %x : f32 to f64
  %sum = arith.addf %y, %z : f64
  llvm.store %sum, %p : f64, !llvm.ptr
  return
}

func.func @main(%a: i1, %b: i16, %c: i8, %narrow: f32, %wide: f64) -> f64 {
  %one = arith.constant 1 : i64
  %p = llvm.alloca %one x f64 : (i64) -> !llvm.ptr
  "cotan.launch"(%one, %one, %one, %one, %one, %one, %p, %a, %b, %c, %narrow, %c, %wide)
    {symbol = @kernel} : (i64, i64, i64, i64, i64, i64, !llvm.ptr, i1, i16, i8, f32, i8, f64) -> ()
  %sum = llvm.load %p : !llvm.ptr -> f64
  return %sum : f64
}
