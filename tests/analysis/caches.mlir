// A global that carries derivatives gets a warning only where it may be read before it is written.
// RUN: cotan opt %s --passes=default -o %t 2>&1 | FileCheck %s --implicit-check-not=warning
llvm.mlir.global external @cache() : !llvm.array<8 x i8>
llvm.mlir.global external @scratch() : !llvm.array<8 x i8>

func.func private @f(%x: f64, %is_stale: i1) -> f64 {
  %cache = llvm.mlir.addressof @cache : !llvm.ptr
  %scratch = llvm.mlir.addressof @scratch : !llvm.ptr
  llvm.store %x, %scratch : f64, !llvm.ptr
  scf.if %is_stale {
    llvm.store %x, %cache : f64, !llvm.ptr
  }
  %a = llvm.load %scratch : !llvm.ptr -> f64
  // CHECK: caches.mlir:[[@LINE+1]]:{{.*}} warning: the global 'cache'
  %b = llvm.load %cache : !llvm.ptr -> f64
  %r = arith.mulf %a, %b : f64
  return %r : f64
}

func.func @main(%x: f64, %is_stale: i1) {
  %y:2 = "cotan.derivative"(%x, %x, %is_stale) {symbol = @f, mode = "forward", arguments = "dc", results = "d"} : (f64, f64, i1) -> (f64, f64)
  return
}
