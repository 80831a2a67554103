func.func private @power(%x: f64, %n: i64) -> f64 {
  %one = arith.constant 1 : i64
  %is_last = arith.cmpi eq, %n, %one : i64
  %r = scf.if %is_last -> f64 {
    scf.yield %x : f64
  } else {
    %m = arith.subi %n, %one : i64
    %y = func.call @power(%x, %m) : (f64, i64) -> f64
    %p = arith.mulf %x, %y : f64
    scf.yield %p : f64
  }
  return %r : f64
}

func.func @main(%x: f64) -> f64 {
  %four = arith.constant 4 : i64
  %one = arith.constant 1.0 : f64
  %y, %dx = "cotan.derivative"(%x, %four, %one) {symbol = @power, mode = "reverse", arguments = "ac", results = "a"} : (f64, i64, f64) -> (f64, f64)
  return %dx : f64
}
