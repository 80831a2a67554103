// Gives a * x, and the squares of the first `count` elements of its first column.
func.func @main(%a: f32, %x: tensor<?x2xf32>, %count: i64) -> (tensor<?x2xf32>, tensor<?xf32>) {
  %true = arith.constant true
  %zero = arith.constant 0.0 : f32
  %first = arith.constant 0 : i64
  %two = arith.constant 2 : i64
  %n = "cotan.dim"(%x) : (tensor<?x2xf32>) -> i64
  %too_many = arith.cmpi ugt, %count, %n : i64
  scf.if %too_many {
    "cotan.fail"() {text = "there are not so many rows"} : () -> ()
    "cotan.unreachable"() : () -> ()
  }
  %empty = "cotan.splat"(%zero, %n, %two) : (f32, i64, i64) -> tensor<?x2xf32>
  %scaled = "cotan.kernel"(%empty, %n, %two) ({
  ^entry(%i: i64, %j: i64):
    %e = "cotan.extract"(%x, %true, %i, %j) : (tensor<?x2xf32>, i1, i64, i64) -> f32
    %product = arith.mulf %e, %a : f32
    "cotan.put"(%product, %true, %i, %j) : (f32, i1, i64, i64) -> ()
  }) {imm = 0} : (tensor<?x2xf32>, i64, i64) -> tensor<?x2xf32>
  %short = "cotan.splat"(%zero, %count) : (f32, i64) -> tensor<?xf32>
  %head = "cotan.kernel"(%short, %count) ({
  ^entry(%i: i64):
    %e = "cotan.extract"(%x, %true, %i, %first) : (tensor<?x2xf32>, i1, i64, i64) -> f32
    %square = arith.mulf %e, %e : f32
    "cotan.put"(%square, %true, %i) : (f32, i1, i64) -> ()
  }) {imm = 0} : (tensor<?xf32>, i64) -> tensor<?xf32>
  return %scaled, %head : tensor<?x2xf32>, tensor<?xf32>
}
