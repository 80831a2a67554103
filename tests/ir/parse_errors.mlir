// Text that is malformed.
// RUN: %python %S/Inputs/expect_errors.py %s
// cases

func.func private @f(f65)  // error: unknown type 'f65'

func.func private @f(!llvm.ptr<3>)  // error: address spaces are not supported

func.func private @f(!llvm.array<2 x f64>)  // error: a value cannot be an array

func.func private @f()
func.func private @f()  // error: @f is defined twice

func.func private @f() attributes {cotan.summary = "pure"}  // error: 'pure' is not one of unknown, observes

llvm.mlir.global @g(1.0 : f64) : i8  // error: expected an integer

llvm.mlir.global @g() : !llvm.array<9223372036854775807 x f64>  // error: this type is too large

%0 = arith.constant 1 : i8  // error: expected a function or a global

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = math.gamma %x : f64  // error: unknown op 'math.gamma'
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = arith.addf %x %x : f64  // error: expected ':'
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  cotan.fail  // error: has only the generic syntax
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = arith.negf %z : f64  // error: %z is not defined
  return
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %x = arith.negf %x : f64  // error: %x is defined twice
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = arith.negf %n : f64  // error: %n is i64, but is used as f64
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = arith.negf %x#1 : f64  // error: %x has no result 1
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y, %z = arith.negf %x : f64  // error: has 1 results, not 2
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  scf.if %c { %y = arith.negf %x : f64 }
  %z = arith.negf %y : f64  // error: %y is not visible outside its region
  return
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  cf.br ^nowhere  // error: ^nowhere is not defined
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  cf.cond_br %c, ^a(%x : f64), ^b  // error: ^a takes 0 arguments
^a:
  return
^b(%y: f64):
  return
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  call @g() : () -> ()  // error: @g is not declared
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = arith.constant 256 : i8  // error: does not fit its type
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = arith.constant 1 : f64  // error: a float needs a decimal point
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = arith.constant 340282366920938463463374607431768211456 : i256  // error: more than 128 bits
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = arith.cmpi lt, %n, %n : i64  // error: has no predicate 'lt'
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = arith.negf %x fastmath<quick> : f64  // error: unknown flag 'quick'
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = arith.negf %x {cotan.stabel} : f64  // error: unknown attribute 'cotan.stabel'
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %y = llvm.load %p atomic acquire : !llvm.ptr -> f64  // error: atomic accesses are not supported
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  scf.for unsigned %i = %n to %n step %n : i64 {}  // error: unsigned bounds are not supported
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  %q = llvm.getelementptr %p[0, 2] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i8, f64)>  // error: needs the number of a field
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  "cotan.fail"() {text = "open} : () -> ()  // error: this string does not end
}

func.func @f(%x: f64, %n: i64, %c: i1, %p: !llvm.ptr) {
  scf.if %c {} {cotan.reverses = 4}  // error: no op has this label
  return
}
