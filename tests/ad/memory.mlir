// Plain memory: arguments, the stack, the heap, globals, copies and fills.
// RUN: %python %S/Inputs/check.py %s --nested
func.func private @malloc(i64) -> !llvm.ptr
func.func private @free(!llvm.ptr)
llvm.mlir.global external @scratch() : !llvm.array<16 x i8>

func.func @stencil_in_place(%p: !llvm.ptr, %n: i64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %five = arith.constant 5 : i64
  scf.for %t = %zero to %n step %one : i64 {
    scf.for %i = %one to %five step %one : i64 {
      %here = llvm.getelementptr %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
      %left = llvm.getelementptr %here[-1] : (!llvm.ptr) -> !llvm.ptr, f64
      %right = llvm.getelementptr %here[1] : (!llvm.ptr) -> !llvm.ptr, f64
      %a = llvm.load %left : !llvm.ptr -> f64
      %b = llvm.load %right : !llvm.ptr -> f64
      %c = arith.mulf %a, %b : f64
      llvm.store %c, %here : f64, !llvm.ptr
    }
  }
  %r = llvm.load %p : !llvm.ptr -> f64
  return %r : f64
}

// The planner takes the writes back, and must then redo them for the caller.
func.func @all_pairs(%p: !llvm.ptr, %n: i64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  scf.for %i = %zero to %n step %one : i64 {
    %here = llvm.getelementptr %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %x = llvm.load %here : !llvm.ptr -> f64
    %y = scf.for %j = %zero to %n step %one iter_args(%u = %x) -> (f64) : i64 {
      %there = llvm.getelementptr %p[%j] : (!llvm.ptr, i64) -> !llvm.ptr, f64
      %v = llvm.load %there : !llvm.ptr -> f64
      %square = arith.mulf %v, %v : f64
      %sum = arith.addf %u, %square : f64
      scf.yield %sum : f64
    }
    %s = math.sin %y : f64
    llvm.store %s, %here : f64, !llvm.ptr
  }
  %r = llvm.load %p : !llvm.ptr -> f64
  return %r : f64
}

func.func @heap_in_loop(%x: f64, %n: i64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %bytes = arith.constant 8 : i64
  %r = scf.for %i = %zero to %n step %one iter_args(%u = %x) -> (f64) : i64 {
    %cell = "cotan.allocate"(%bytes) {symbol = @malloc} : (i64) -> !llvm.ptr
    llvm.store %u, %cell : f64, !llvm.ptr
    %v = llvm.load %cell : !llvm.ptr -> f64
    "cotan.free"(%cell) {symbol = @free} : (!llvm.ptr) -> ()
    %w = arith.mulf %v, %x : f64
    scf.yield %w : f64
  }
  return %r : f64
}

func.func @constants_on_a_stack_that_shrinks(%x: f64, %n: i64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %r = scf.for %i = %zero to %n step %one iter_args(%u = %x) -> (f64) : i64 {
    %top = "llvm.intr.stacksave"() : () -> !llvm.ptr
    %cells = llvm.alloca %n x f64 : (i64) -> !llvm.ptr
    %k = arith.sitofp %i : i64 to f64
    %c = math.cos %k : f64
    llvm.store %c, %cells : f64, !llvm.ptr
    %v = llvm.load %cells : !llvm.ptr -> f64
    "llvm.intr.stackrestore"(%top) : (!llvm.ptr) -> ()
    %w = arith.mulf %v, %u : f64
    scf.yield %w : f64
  }
  return %r : f64
}

func.func @through_a_global(%x: f64, %y: f64) -> f64 {
  %g = llvm.mlir.addressof @scratch : !llvm.ptr
  llvm.store %x, %g : f64, !llvm.ptr
  %a = llvm.load %g : !llvm.ptr -> f64
  %p = arith.mulf %a, %y : f64
  llvm.store %p, %g : f64, !llvm.ptr
  %b = llvm.load %g : !llvm.ptr -> f64
  %r = arith.mulf %a, %b : f64
  return %r : f64
}

// A structure of a count, a pointer and a double.
func.func @copies_a_structure(%x: f64, %p: !llvm.ptr, %n: i64) -> f64 {
  %bytes = arith.constant 24 : i64
  %a = llvm.alloca %bytes x i8 : (i64) -> !llvm.ptr
  %b = llvm.alloca %bytes x i8 : (i64) -> !llvm.ptr
  %a1 = llvm.getelementptr %a[1] : (!llvm.ptr) -> !llvm.ptr, f64
  %a2 = llvm.getelementptr %a[2] : (!llvm.ptr) -> !llvm.ptr, f64
  llvm.store %n, %a : i64, !llvm.ptr
  llvm.store %p, %a1 : !llvm.ptr, !llvm.ptr
  llvm.store %x, %a2 : f64, !llvm.ptr
  "llvm.intr.memcpy"(%b, %a, %bytes) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  %b1 = llvm.getelementptr %b[1] : (!llvm.ptr) -> !llvm.ptr, f64
  %b2 = llvm.getelementptr %b[2] : (!llvm.ptr) -> !llvm.ptr, f64
  %i = llvm.load %b : !llvm.ptr -> i64
  %q = llvm.load %b1 : !llvm.ptr -> !llvm.ptr
  %y = llvm.load %b2 : !llvm.ptr -> f64
  %element = llvm.getelementptr %q[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
  %z = llvm.load %element : !llvm.ptr -> f64
  %r = arith.mulf %y, %z : f64
  return %r : f64
}

func.func @shifts_and_clears(%p: !llvm.ptr, %const: !llvm.ptr, %n: i64) -> f64 {
  %eight = arith.constant 8 : i64
  %nothing = arith.constant 0 : i8
  %bytes = arith.muli %n, %eight : i64
  %element = llvm.getelementptr %p[%n] : (!llvm.ptr, i64) -> !llvm.ptr, f64
  %a = llvm.load %element : !llvm.ptr -> f64
  %second = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, f64
  "llvm.intr.memmove"(%second, %p, %bytes) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  "llvm.intr.memmove"(%p, %element, %bytes) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  %b = llvm.load %second : !llvm.ptr -> f64
  "llvm.intr.memset"(%element, %nothing, %eight) <{isVolatile = false}> : (!llvm.ptr, i8, i64) -> ()
  "llvm.intr.memcpy"(%second, %const, %eight) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  %r = arith.mulf %a, %b : f64
  return %r : f64
}

func.func @linked_list(%x: f64, %n: i64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %bytes = arith.constant 16 : i64
  %null = llvm.mlir.zero : !llvm.ptr
  %head, %last = scf.for %i = %zero to %n step %one iter_args(%next = %null, %u = %x) -> (!llvm.ptr, f64) : i64 {
    %node = "cotan.allocate"(%bytes) {symbol = @malloc, align = 16} : (i64) -> !llvm.ptr
    %value = llvm.getelementptr %node[1] : (!llvm.ptr) -> !llvm.ptr, f64
    llvm.store %next, %node : !llvm.ptr, !llvm.ptr
    llvm.store %u, %value : f64, !llvm.ptr
    %v = math.cos %u : f64
    scf.yield %node, %v : !llvm.ptr, f64
  }
  %end, %r = scf.while (%node = %head, %u = %last) : (!llvm.ptr, f64) -> (!llvm.ptr, f64) {
    %value = llvm.getelementptr %node[1] : (!llvm.ptr) -> !llvm.ptr, f64
    %v = llvm.load %value : !llvm.ptr -> f64
    %next = llvm.load %node : !llvm.ptr -> !llvm.ptr
    "cotan.free"(%node) {symbol = @free} : (!llvm.ptr) -> ()
    %product = arith.mulf %u, %v : f64
    %again = llvm.icmp "ne" %next, %null : !llvm.ptr
    scf.condition(%again) %next, %product : !llvm.ptr, f64
  } do {
  ^next(%node: !llvm.ptr, %u: f64):
    scf.yield %node, %u : !llvm.ptr, f64
  }
  return %r : f64
}

// The derivative adds to a shadow only if there is one; its own derivative must track that sum.
func.func @active_or_constant(%p: !llvm.ptr, %const: !llvm.ptr, %n: i64) -> f64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %start = llvm.load %p : !llvm.ptr -> f64
  %r = scf.for %i = %zero to %n step %one iter_args(%u = %start) -> (f64) : i64 {
    %is_second = arith.cmpi eq, %i, %one : i64
    %q = arith.select %is_second, %const, %p : !llvm.ptr
    %v = llvm.load %q : !llvm.ptr -> f64
    %w = arith.mulf %u, %v : f64
    scf.yield %w : f64
  }
  return %r : f64
}
