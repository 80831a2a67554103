// The stable parts of the cotan dialect, and Enzyme's ops, as text of version 1.
module attributes {cotan.version = 1, cotan.strict} {
  func.func private @note(f64) attributes {cotan.summary = "observes"}

  func.func private @cube(%x: f64) -> f64 {
    %square = arith.mulf %x, %x : f64
    %cube = arith.mulf %square, %x : f64
    return %cube : f64
  }

  func.func @main(%x: f64) -> (f64, f64, f64, f64) {
    %two = arith.constant 2.0 : f64
    %y, %adjoint = "cotan.derivative"(%x, %two)
        {symbol = @cube, mode = "reverse", arguments = "a", results = "a"} : (f64, f64) -> (f64, f64)
    %dx = enzyme.autodiff @cube(%x, %x) {
      activity = [#enzyme<activity enzyme_active>],
      ret_activity = [#enzyme<activity enzyme_activenoneed>]
    } : (f64, f64) -> f64
    %dy = enzyme.fwddiff @cube(%x, %y) {
      activity = [#enzyme<activity enzyme_dup>],
      ret_activity = [#enzyme<activity enzyme_dupnoneed>]
    } : (f64, f64) -> f64
    return %y, %adjoint, %dx, %dy : f64, f64, f64, f64
  }
}
