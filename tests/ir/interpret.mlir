// The interpreter against closed forms. DEFINE gives the command; each test names its function.
// DEFINE: %{run} = cotan opt %s --interpret --entry

// RUN: %{run} factorial --input 30 | FileCheck %s --match-full-lines --check-prefix=FACTORIAL
// FACTORIAL: 265252859812191058636308480000000
func.func @factorial(%n: i128) -> i128 {
  %one = arith.constant 1 : i128
  %done = arith.cmpi sle, %n, %one : i128
  %r = scf.if %done -> i128 {
    scf.yield %one : i128
  } else {
    %m = arith.subi %n, %one : i128
    %f = func.call @factorial(%m) : (i128) -> i128
    %p = arith.muli %f, %n : i128
    scf.yield %p : i128
  }
  return %r : i128
}

// A general scf.while, whose results are not what it carries. The arguments swap each time round.
// RUN: %{run} gcd --input 1071 --input 462 | FileCheck %s --match-full-lines --check-prefix=GCD
// GCD: 21
func.func @gcd(%a: i32, %b: i32) -> f32 {
  %zero = arith.constant 0 : i32
  %r:3 = scf.while (%x = %a, %y = %b) : (i32, i32) -> (f32, i32, i32) {
    %more = arith.cmpi ne, %y, %zero : i32
    %real = arith.sitofp %x : i32 to f32
    scf.condition(%more) %real, %y, %x : f32, i32, i32
  } do {
  ^step(%unused: f32, %y: i32, %x: i32):
    %rest = arith.remsi %x, %y : i32
    scf.yield %y, %rest : i32, i32
  }
  return %r#0 : f32
}

// Blocks out of order, whose arguments change places.
// RUN: %{run} fibonacci --input=90 | FileCheck %s --match-full-lines --check-prefix=FIBONACCI
// RUN: %{run} fibonacci --input=90 --passes=structure,simplify,raise-loops,dce | FileCheck %s --match-full-lines --check-prefix=FIBONACCI
// FIBONACCI: 2880067194370816120
func.func @fibonacci(%n: index) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %count = arith.index_cast %n : index to i64
  cf.br ^step(%zero, %one, %count : i64, i64, i64)
^done:
  %same = arith.index_cast %left : i64 to index
  %back = arith.index_cast %same : index to i64
  %r = arith.addi %b, %back : i64
  return %r : i64
^step(%a: i64, %b: i64, %k: i64):
  %sum = arith.addi %a, %b : i64
  %left = arith.subi %k, %one : i64
  %more = arith.cmpi sgt, %left, %zero : i64
  cf.cond_br %more, ^step(%b, %sum, %left : i64, i64, i64), ^done
}

// The sum of squares below 10, through the tape, a deferred free and a global.
// RUN: %{run} memory | FileCheck %s --match-full-lines --check-prefix=MEMORY
// MEMORY: 285
llvm.mlir.global external @total() : f64
func.func private @calloc(i64, i64) -> !llvm.ptr
func.func private @free(!llvm.ptr)
func.func @memory() -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 10 : index
  %c8 = arith.constant 8 : i64
  %bytes = arith.muli %n, %c8 : i64
  %outer = "cotan.tape_mark"() : () -> !llvm.ptr
  %squares = "cotan.tape_alloc"(%bytes) : (i64) -> !llvm.ptr
  %sum = func.call @calloc(%c1, %c8) : (i64, i64) -> !llvm.ptr
  %inner = "cotan.tape_mark"() : () -> !llvm.ptr
  "cotan.free"(%sum) {symbol = @free, deferred} : (!llvm.ptr) -> ()
  "cotan.tape_release"(%inner) : (!llvm.ptr) -> ()
  scf.for %i = %c0 to %n step %c1 {
    %x = arith.uitofp %i : i64 to f64
    %square = arith.mulf %x, %x : f64
    %place = llvm.getelementptr %squares[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    llvm.store %square, %place : f64, !llvm.ptr
    %again = llvm.load %place : !llvm.ptr -> f64
    "cotan.accumulate"(%again, %sum) : (f64, !llvm.ptr) -> ()
  }
  %total = llvm.mlir.addressof @total : !llvm.ptr
  "llvm.intr.memcpy"(%total, %sum, %c8) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  "cotan.tape_release"(%outer) : (!llvm.ptr) -> ()
  %r = llvm.load %total : !llvm.ptr -> f64
  return %r : f64
}

// RUN: %{run} special --input 0 --input inf | FileCheck %s --match-full-lines --check-prefix=SPECIAL
// SPECIAL:      0
// SPECIAL-NEXT: nan
// SPECIAL-NEXT: inf
// SPECIAL-NEXT: 1.5707963267948966
// SPECIAL-NEXT: poison
// SPECIAL-NEXT: 0
// SPECIAL-NEXT: poison
// SPECIAL-NEXT: -2
func.func @special(%zero: f64, %infinity: f64) -> (f64, f64, f64, f64, f64, f64, i8, i8) {
  %scaled = "cotan.scale"(%zero, %infinity) : (f64, f64) -> f64
  %swapped = "cotan.scale"(%infinity, %zero) : (f64, f64) -> f64
  %first = "cotan.surrogate"(%infinity, %zero) : (f64, f64) -> f64
  %angle = math.atan %infinity : f64
  %poison = llvm.mlir.poison : f64
  %spread = arith.addf %poison, %zero : f64
  %true = arith.constant true
  %chosen = arith.select %true, %zero, %spread : f64
  %most = arith.constant 127 : i8
  %overflows = arith.addi %most, %most overflow<nsw> : i8
  %wraps = arith.addi %most, %most overflow<nuw> : i8
  return %scaled, %swapped, %first, %angle, %spread, %chosen, %overflows, %wraps : f64, f64, f64, f64, f64, f64, i8, i8
}
