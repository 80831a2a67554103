// Memory that needs the run-time table, or whose type the code never shows.
// RUN: %python %S/Inputs/check.py %s
func.func @constant_workspace(%x: f64, %const: !llvm.ptr, %n: i64) -> f64 {
  %bytes = arith.constant 16 : i64
  %element = llvm.getelementptr %const[%n] : (!llvm.ptr, i64) -> !llvm.ptr, f64
  %old = llvm.load %element : !llvm.ptr -> f64
  %p = arith.mulf %x, %old : f64
  llvm.store %p, %element : f64, !llvm.ptr
  "cotan.accumulate"(%x, %element) : (f64, !llvm.ptr) -> ()
  "cotan.accumulate"(%old, %element) : (f64, !llvm.ptr) -> ()
  "llvm.intr.memcpy"(%const, %element, %bytes) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  %v = llvm.load %const : !llvm.ptr -> f64
  %r = arith.mulf %v, %x : f64
  return %r : f64
}

func.func @pointer_or_float(%x: f64, %p: !llvm.ptr) -> f64 {
  %bytes = arith.constant 8 : i64
  %union = llvm.alloca %bytes x i8 : (i64) -> !llvm.ptr
  %copy = llvm.alloca %bytes x i8 : (i64) -> !llvm.ptr
  llvm.store %p, %union : !llvm.ptr, !llvm.ptr
  "llvm.intr.memcpy"(%copy, %union, %bytes) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  %q = llvm.load %copy : !llvm.ptr -> !llvm.ptr
  %a = llvm.load %q : !llvm.ptr -> f64
  llvm.store %x, %union : f64, !llvm.ptr
  "llvm.intr.memcpy"(%copy, %union, %bytes) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  %b = llvm.load %copy : !llvm.ptr -> f64
  %r = arith.mulf %a, %b : f64
  return %r : f64
}

func.func @only_moved(%x: f64, %p: !llvm.ptr) -> f64 {
  %bytes = arith.constant 16 : i64
  %nothing = arith.constant 0 : i8
  %q = llvm.getelementptr %p[2] : (!llvm.ptr) -> !llvm.ptr, f64
  "llvm.intr.memcpy"(%q, %p, %bytes) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  "llvm.intr.memset"(%p, %nothing, %bytes) <{isVolatile = false}> : (!llvm.ptr, i8, i64) -> ()
  %r = math.sin %x : f64
  return %r : f64
}
