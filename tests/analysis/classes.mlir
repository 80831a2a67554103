// The classes and slots that the memory analysis gives to regions.
// RUN: cotan opt %s --passes=default --print-after=memory -o %t 2>&1 | FileCheck %s --match-full-lines

// CHECK-LABEL: // memory of gather
// CHECK-DAG:   // r{{[0-9]+}}: plain, duplicated: f64@0+8k
// CHECK-DAG:   // r{{[0-9]+}}: inactive, constant: i64@0
func.func private @gather(%p: !llvm.ptr, %index: !llvm.ptr) -> f64 {
  %i = llvm.load %index : !llvm.ptr -> i64
  %element = llvm.getelementptr %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
  %r = llvm.load %element : !llvm.ptr -> f64
  return %r : f64
}

// CHECK-LABEL: // memory of never_read
// CHECK-DAG:   // r{{[0-9]+}}: inactive: f64@0
func.func private @never_read(%p: !llvm.ptr, %unused: !llvm.ptr) -> f64 {
  %bytes = arith.constant 8 : i64
  %cell = llvm.alloca %bytes x i8 : (i64) -> !llvm.ptr
  %r = llvm.load %p : !llvm.ptr -> f64
  llvm.store %r, %cell : f64, !llvm.ptr
  return %r : f64
}

// A copy hands on the slots, and a pointer's slot names its target.
// CHECK-LABEL: // memory of copied_structure
// CHECK-DAG:   // r{{[0-9]+}}: plain: ptr@0->r[[TARGET:[0-9]+]] f32@8
// CHECK-DAG:   // r{{[0-9]+}}: plain, duplicated: ptr@0->r[[TARGET]] f32@8
// CHECK-DAG:   // r[[TARGET]]: plain, duplicated: f64@0
func.func private @copied_structure(%p: !llvm.ptr, %unused: !llvm.ptr) -> f64 {
  %bytes = arith.constant 16 : i64
  %copy = llvm.alloca %bytes x i8 : (i64) -> !llvm.ptr
  "llvm.intr.memcpy"(%copy, %p, %bytes) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  %q = llvm.load %copy : !llvm.ptr -> !llvm.ptr
  %field = llvm.getelementptr %copy[1] : (!llvm.ptr) -> !llvm.ptr, f64
  %narrow = llvm.load %field : !llvm.ptr -> f32
  %a = arith.extf %narrow : f32 to f64
  %b = llvm.load %q : !llvm.ptr -> f64
  %r = arith.mulf %a, %b : f64
  return %r : f64
}

// CHECK-LABEL: // memory of workspace
// CHECK-DAG:   // r{{[0-9]+}}: tracked, without a shadow, constant: f64@0
func.func private @workspace(%p: !llvm.ptr, %work: !llvm.ptr) -> f64 {
  %x = llvm.load %p : !llvm.ptr -> f64
  llvm.store %x, %work : f64, !llvm.ptr
  %r = llvm.load %work : !llvm.ptr -> f64
  return %r : f64
}

// CHECK-LABEL: // memory of copied_union
// CHECK-COUNT-2: // r{{[0-9]+}}: tracked: {{.*}}
func.func private @copied_union(%p: !llvm.ptr, %unused: !llvm.ptr) -> f64 {
  %bytes = arith.constant 8 : i64
  %union = llvm.alloca %bytes x i8 : (i64) -> !llvm.ptr
  %copy = llvm.alloca %bytes x i8 : (i64) -> !llvm.ptr
  llvm.store %p, %union : !llvm.ptr, !llvm.ptr
  %q = llvm.load %union : !llvm.ptr -> !llvm.ptr
  %x = llvm.load %q : !llvm.ptr -> f64
  llvm.store %x, %union : f64, !llvm.ptr
  "llvm.intr.memcpy"(%copy, %union, %bytes) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  %r = llvm.load %copy : !llvm.ptr -> f64
  return %r : f64
}

func.func @main(%p: !llvm.ptr, %dp: !llvm.ptr, %q: !llvm.ptr, %seed: f64) {
  %a = "cotan.derivative"(%p, %dp, %q, %seed) {symbol = @gather, mode = "reverse", arguments = "dc", results = "a"} : (!llvm.ptr, !llvm.ptr, !llvm.ptr, f64) -> f64
  %b = "cotan.derivative"(%p, %dp, %q, %seed) {symbol = @never_read, mode = "reverse", arguments = "dc", results = "a"} : (!llvm.ptr, !llvm.ptr, !llvm.ptr, f64) -> f64
  %c = "cotan.derivative"(%p, %dp, %q, %seed) {symbol = @copied_structure, mode = "reverse", arguments = "dc", results = "a"} : (!llvm.ptr, !llvm.ptr, !llvm.ptr, f64) -> f64
  %d = "cotan.derivative"(%p, %dp, %q, %seed) {symbol = @workspace, mode = "reverse", arguments = "dc", results = "a"} : (!llvm.ptr, !llvm.ptr, !llvm.ptr, f64) -> f64
  %e = "cotan.derivative"(%p, %dp, %q, %seed) {symbol = @copied_union, mode = "reverse", arguments = "dc", results = "a"} : (!llvm.ptr, !llvm.ptr, !llvm.ptr, f64) -> f64
  return
}
