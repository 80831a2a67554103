func.func @f(%x: f64) -> f64 {
  %y = math.sqrt %x : f64
  return %y : f64
}
func.func @square(%x: f64) -> f64 {
  %y = arith.mulf %x, %x : f64
  return %y : f64
}
