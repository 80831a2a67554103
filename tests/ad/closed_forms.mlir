// Exact values: kinks, ties, untaken branches, other precisions, rules and named globals.
// DEFINE: %{run} = cotan opt %s --passes=default --interpret --entry
// DEFINE: %{check} = tr '\n' ' ' | FileCheck %s --match-full-lines --check-prefix

// RUN: %{run} kinks --input 0 --input 0 | %{check}=KINKS
// KINKS: 0 0.5 0.5 0 0 0
// RUN: %{run} kinks --input 2 --input nan | %{check}=NAN
// NAN: 1 1 0 4 {{.*}}
func.func private @pieces(%a: f64, %b: f64, %c: f64, %d: f64, %e: f64, %f: f64) -> (f64, f64, f64, f64) {
  %two = arith.constant 2.0 : f64
  %abs = math.absf %a : f64
  %max = arith.maxnumf %b, %c : f64
  %square = math.powf %d, %two : f64
  %one = math.powf %e, %f : f64
  return %abs, %max, %square, %one : f64, f64, f64, f64
}
func.func @kinks(%x: f64, %y: f64) -> (f64, f64, f64, f64, f64, f64) {
  %one = arith.constant 1.0 : f64
  %r:10 = "cotan.derivative"(%x, %x, %y, %x, %x, %y, %one, %one, %one, %one) {symbol = @pieces, mode = "reverse", arguments = "aaaaaa", results = "aaaa"} : (f64, f64, f64, f64, f64, f64, f64, f64, f64, f64) -> (f64, f64, f64, f64, f64, f64, f64, f64, f64, f64)
  return %r#4, %r#5, %r#6, %r#7, %r#8, %r#9 : f64, f64, f64, f64, f64, f64
}

// An operand that is no longer the result, bit for bit, still gets its derivative.
// RUN: cotan opt %s --passes=differentiate | FileCheck %s --check-prefix=CHOICE
// CHOICE-LABEL: func.func private @pieces.
// CHOICE:         %[[MAX:.*]] = arith.maxnumf
// CHOICE-NOT:     "cotan.recall"(%[[MAX]])
// CHOICE:         return

// RUN: %{run} untaken --input -4 | %{check}=UNTAKEN
// UNTAKEN: -4 1 1
func.func private @root_if_positive(%x: f64) -> f64 {
  %zero = arith.constant 0.0 : f64
  %root = math.sqrt %x : f64
  %product = arith.mulf %root, %x : f64
  %is_positive = arith.cmpf ogt, %x, %zero : f64
  %r = arith.select %is_positive, %product, %x : f64
  return %r : f64
}
func.func @untaken(%x: f64) -> (f64, f64, f64) {
  %one = arith.constant 1.0 : f64
  %y, %dx = "cotan.derivative"(%x, %one) {symbol = @root_if_positive, mode = "reverse", arguments = "a", results = "a"} : (f64, f64) -> (f64, f64)
  %z, %dz = "cotan.derivative"(%x, %one) {symbol = @root_if_positive, mode = "forward", arguments = "d", results = "d"} : (f64, f64) -> (f64, f64)
  return %y, %dx, %dz : f64, f64, f64
}

// RUN: %{run} precisions --input 1.5 | %{check}=PRECISIONS
// PRECISIONS: 3.375 6.75 6.75
func.func private @mixed_cube(%x: f32) -> f64 {
  %square = arith.mulf %x, %x : f32
  %wide = arith.extf %square : f32 to f64
  %same = arith.extf %x : f32 to f64
  %r = arith.mulf %wide, %same : f64
  return %r : f64
}
func.func @precisions(%x: f32) -> (f64, f32, f64) {
  %one = arith.constant 1.0 : f64
  %narrow_one = arith.constant 1.0 : f32
  %y, %dx = "cotan.derivative"(%x, %one) {symbol = @mixed_cube, mode = "reverse", arguments = "a", results = "a"} : (f32, f64) -> (f64, f32)
  %z, %dz = "cotan.derivative"(%x, %narrow_one) {symbol = @mixed_cube, mode = "forward", arguments = "d", results = "d"} : (f32, f32) -> (f64, f64)
  return %y, %dx, %dz : f64, f32, f64
}

// The value of x^2, with the derivative of x.
// RUN: %{run} surrogate --input 3 | %{check}=SURROGATE
// SURROGATE: 9 1
func.func private @straight_through(%x: f64) -> f64 {
  %square = arith.mulf %x, %x : f64
  %r = "cotan.surrogate"(%square, %x) : (f64, f64) -> f64
  return %r : f64
}
func.func @surrogate(%x: f64) -> (f64, f64) {
  %one = arith.constant 1.0 : f64
  %y, %dx = "cotan.derivative"(%x, %one) {symbol = @straight_through, mode = "reverse", arguments = "a", results = "a"} : (f64, f64) -> (f64, f64)
  return %y, %dx : f64, f64
}

// The rules say that the slope is x, though it is 1.
// RUN: %{run} rules --input 3 | %{check}=RULES
// RULES: 9 12 12
func.func private @times(%x: f64, %derivative: f64) -> f64 {
  %r = arith.mulf %x, %derivative : f64
  return %r : f64
}
func.func private @ruled(%x: f64) -> f64 attributes {cotan.forward = @times, cotan.reverse = @times} {
  return %x : f64
}
func.func private @uses_rule(%x: f64) -> f64 {
  %y = func.call @ruled(%x) : (f64) -> f64
  %r = arith.mulf %y, %x : f64
  return %r : f64
}
func.func @rules(%x: f64) -> (f64, f64, f64) {
  %one = arith.constant 1.0 : f64
  %y, %dx = "cotan.derivative"(%x, %one) {symbol = @uses_rule, mode = "reverse", arguments = "a", results = "a"} : (f64, f64) -> (f64, f64)
  %z, %dz = "cotan.derivative"(%x, %one) {symbol = @uses_rule, mode = "forward", arguments = "d", results = "d"} : (f64, f64) -> (f64, f64)
  return %y, %dx, %dz : f64, f64, f64
}

// The adjoint is added to what the shadow held.
// RUN: %{run} by_global --input 3 | %{check}=GLOBAL
// GLOBAL: 9 7
llvm.mlir.global external @weight() : !llvm.array<8 x i8>
func.func private @square_of_weight() -> f64 {
  %g = llvm.mlir.addressof @weight : !llvm.ptr
  %w = llvm.load %g : !llvm.ptr -> f64
  %r = arith.mulf %w, %w : f64
  return %r : f64
}
func.func @by_global(%x: f64) -> (f64, f64) {
  %one = arith.constant 1.0 : f64
  %bytes = arith.constant 8 : i64
  %g = llvm.mlir.addressof @weight : !llvm.ptr
  %shadow = llvm.alloca %bytes x i8 : (i64) -> !llvm.ptr
  llvm.store %x, %g : f64, !llvm.ptr
  llvm.store %one, %shadow : f64, !llvm.ptr
  %y = "cotan.derivative"(%g, %shadow, %one) {symbol = @square_of_weight, mode = "reverse", arguments = "g", results = "a"} : (!llvm.ptr, !llvm.ptr, f64) -> f64
  %dw = llvm.load %shadow : !llvm.ptr -> f64
  return %y, %dw : f64, f64
}

// The third derivative of x^4, as reverse over forward over reverse mode.
// RUN: %{run} third --input 2 | %{check}=THIRD
// THIRD: 48
func.func private @fourth_power(%x: f64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %two = arith.constant 2 : i64
  %r = scf.for %i = %zero to %two step %one iter_args(%u = %x) -> (f64) : i64 {
    %v = arith.mulf %u, %u : f64
    scf.yield %v : f64
  }
  return %r : f64
}
func.func private @first(%x: f64) -> f64 {
  %one = arith.constant 1.0 : f64
  %y, %d = "cotan.derivative"(%x, %one) {symbol = @fourth_power, mode = "reverse", arguments = "a", results = "a"} : (f64, f64) -> (f64, f64)
  return %d : f64
}
func.func private @second(%x: f64) -> f64 {
  %one = arith.constant 1.0 : f64
  %y, %d = "cotan.derivative"(%x, %one) {symbol = @first, mode = "forward", arguments = "d", results = "d"} : (f64, f64) -> (f64, f64)
  return %d : f64
}
func.func @third(%x: f64) -> f64 {
  %one = arith.constant 1.0 : f64
  %y, %d = "cotan.derivative"(%x, %one) {symbol = @second, mode = "reverse", arguments = "a", results = "a"} : (f64, f64) -> (f64, f64)
  return %d : f64
}
