// Each of 3000 iterations takes 8 kB or more of the stack, which must be given back at its end.
// EXPECT: 3000 3000

func.func @f(%x: f64, %n: index) -> f64 {
  %zero = arith.constant 0.0 : f64
  %total = affine.for %i = 0 to 3000 iter_args(%sum = %zero) -> f64 {
    %size = arith.addi %n, %i : index
    %room = memref.alloca(%size) : memref<?xi64>
    %word = arith.index_cast %i : index to i64
    memref.store %word, %room[%i] : memref<?xi64>
    %again = memref.load %room[%i] : memref<?xi64>
    %same = arith.cmpi eq, %again, %word : i64
    %term = arith.select %same, %x, %zero : f64
    %next = arith.addf %sum, %term : f64
    affine.yield %next : f64
  }
  return %total : f64
}

func.func @main() -> (f64, f64) {
  %one = arith.constant 1.0 : f64
  %n = arith.constant 1000 : index
  %y, %dy = enzyme.fwddiff @f(%one, %one, %n) {
    activity = [#enzyme<activity enzyme_dup>, #enzyme<activity enzyme_const>], ret_activity = [#enzyme<activity enzyme_dup>]
  } : (f64, f64, index) -> (f64, f64)
  return %y, %dy : f64, f64
}
