// What compiled code would leave undefined, and what the interpreter cannot run.
// RUN: %python %S/Inputs/expect_errors.py %s --interpret
func.func private @_Znwm(i64) -> !llvm.ptr
func.func private @_ZdlPv(!llvm.ptr)
func.func private @outside()
func.func private @local(%n: i64) -> !llvm.ptr {
  %p = llvm.alloca %n x i8 : (i64) -> !llvm.ptr
  return %p : !llvm.ptr
}
// cases

func.func @main() {
  %n = arith.constant 8 : i64
  %p = llvm.alloca %n x i8 : (i64) -> !llvm.ptr
  %q = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, i8
  llvm.store %n, %q : i64, !llvm.ptr  // error: out of bounds: 8 bytes at offset 1 of 8
  return
}

func.func @main() {
  %n = arith.constant 8 : i64
  %p = llvm.alloca %n x i8 : (i64) -> !llvm.ptr
  %q = llvm.getelementptr %p[-1] : (!llvm.ptr) -> !llvm.ptr, f64
  llvm.store %n, %q : i64, !llvm.ptr  // error: at offset -8 of 8
  return
}

func.func @main() {
  %p = llvm.mlir.zero : !llvm.ptr
  %y = llvm.load %p : !llvm.ptr -> i8  // error: uses a null pointer
  return
}

func.func @main() {
  %n = arith.constant 8 : i64
  %p = "cotan.allocate"(%n) {symbol = @_Znwm} : (i64) -> !llvm.ptr
  "cotan.free"(%p) {symbol = @_ZdlPv} : (!llvm.ptr) -> ()
  %y = llvm.load %p : !llvm.ptr -> i8  // error: uses memory that was freed
  return
}

func.func @main() {
  %n = arith.constant 8 : i64
  %p = "cotan.allocate"(%n) {symbol = @_Znwm} : (i64) -> !llvm.ptr
  "cotan.free"(%p) {symbol = @_ZdlPv} : (!llvm.ptr) -> ()
  "cotan.free"(%p) {symbol = @_ZdlPv} : (!llvm.ptr) -> ()  // error: uses memory that was freed
  return
}

func.func @main() {
  %n = arith.constant 8 : i64
  %p = llvm.alloca %n x i8 : (i64) -> !llvm.ptr
  "cotan.free"(%p) {symbol = @_ZdlPv} : (!llvm.ptr) -> ()  // error: frees what no allocator gave
  return
}

func.func @main() {
  %n = arith.constant 8 : i64
  %p = "cotan.allocate"(%n) {symbol = @_Znwm} : (i64) -> !llvm.ptr
  %mark = "cotan.tape_mark"() : () -> !llvm.ptr
  "cotan.free"(%p) {symbol = @_ZdlPv, deferred} : (!llvm.ptr) -> ()
  "cotan.tape_release"(%mark) : (!llvm.ptr) -> ()
  %y = llvm.load %p : !llvm.ptr -> i8  // error: uses memory that was freed
  return
}

func.func @main() {
  %n = arith.constant 8 : i64
  %mark = "cotan.tape_mark"() : () -> !llvm.ptr
  %p = "cotan.tape_alloc"(%n) : (i64) -> !llvm.ptr
  "cotan.tape_release"(%mark) : (!llvm.ptr) -> ()
  %y = llvm.load %p : !llvm.ptr -> i8  // error: uses tape that was released
  return
}

func.func @main() {
  %n = arith.constant 8 : i64
  %p = call @local(%n) : (i64) -> !llvm.ptr
  %y = llvm.load %p : !llvm.ptr -> i8  // error: stack memory that was given back
  return
}

func.func @main() {
  %mark = llvm.intr.stacksave : !llvm.ptr
  %n = arith.constant 8 : i64
  %p = llvm.alloca %n x i8 : (i64) -> !llvm.ptr
  llvm.intr.stackrestore %mark : !llvm.ptr
  %y = llvm.load %p : !llvm.ptr -> i8  // error: stack memory that was given back
  return
}

func.func @main() {
  %n = arith.constant 8 : i64
  %p = llvm.alloca %n x i8 : (i64) -> !llvm.ptr
  %four = arith.constant 4 : i64
  %q = llvm.getelementptr %p[2] : (!llvm.ptr) -> !llvm.ptr, i8
  "llvm.intr.memcpy"(%q, %p, %four) : (!llvm.ptr, !llvm.ptr, i64) -> ()  // error: ranges that overlap
  return
}

func.func @main() {
  %n = arith.constant 8 : i64
  %p = llvm.alloca %n x i8 : (i64) -> !llvm.ptr
  %unset = llvm.load %p : !llvm.ptr -> i64
  %c = arith.cmpi eq, %unset, %n : i64
  scf.if %c {}  // error: branches on poison
  return
}

func.func @main() {
  %n = arith.constant -1 : i64
  %p = llvm.alloca %n x i8 : (i64) -> !llvm.ptr  // error: at most 1 GiB
  return
}

func.func @main() {
  %n = arith.constant 0 : i64
  %q = arith.remui %n, %n : i64  // error: division by zero
  return
}

func.func @main() {
  %n = arith.constant 0 : i64
  scf.for %i = %n to %n step %n : i64 {}  // error: needs a positive step
  return
}

func.func @main() {
  call @main() : () -> ()  // error: nested more than 4000 deep
  return
}

func.func @main() {
  call @outside() : () -> ()  // error: 'outside', which has no body
  return
}

func.func @main() {
  "cotan.fail"() {text = "100%s broken"} : () -> ()  // error: 100%s broken
  return
}

func.func @main() {
  llvm.unreachable  // error: marked unreachable
}

func.func @main() {
  "cotan.foreign"() {text = "fence"} : () -> ()  // error: foreign op 'fence'
  return
}

func.func private @back(!llvm.ptr)
func.func @main() -> !llvm.ptr {
  "cotan.turn"() {symbol = @back} : () -> ()  // error: cannot run cotan.turn
  return
}

func.func @main() {
  "cotan.derivative"() {symbol = @outside, mode = "forward"} : () -> ()  // error: differentiate first
  return
}

func.func @main() {
  %n = arith.constant 1 : i256  // error: at most 128 bits
  return
}
