// Floats and pointers that travel in integers.
// RUN: %python %S/Inputs/check.py %s --nested
func.func @sign_masks(%x: f64, %y: f64) -> f64 {
  %sign = arith.constant 0x8000000000000000 : i64
  %rest = arith.constant 0x7FFFFFFFFFFFFFFF : i64
  %bits = arith.bitcast %x : f64 to i64
  %flipped = arith.xori %bits, %sign : i64
  %cleared = arith.andi %flipped, %rest : i64
  %set = arith.ori %cleared, %sign : i64
  %a = arith.bitcast %flipped : i64 to f64
  %b = arith.bitcast %cleared : i64 to f64
  %c = arith.bitcast %set : i64 to f64
  %ab = arith.mulf %a, %b : f64
  %cy = arith.mulf %c, %y : f64
  %r = arith.addf %ab, %cy : f64
  return %r : f64
}

func.func @swap_as_integers(%p: !llvm.ptr) -> f64 {
  %q = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, f64
  %a = llvm.load %p : !llvm.ptr -> i64
  %b = llvm.load %q : !llvm.ptr -> i64
  llvm.store %b, %p : i64, !llvm.ptr
  llvm.store %a, %q : i64, !llvm.ptr
  %x = llvm.load %p : !llvm.ptr -> f64
  %y = llvm.load %q : !llvm.ptr -> f64
  %s = math.sin %x : f64
  %r = arith.mulf %s, %y : f64
  return %r : f64
}

func.func @two_in_one_integer(%p: !llvm.ptr) -> f64 {
  %shift = arith.constant 64 : i128
  %both = llvm.load %p {alignment = 8} : !llvm.ptr -> i128
  %upper = arith.shrui %both, %shift : i128
  %low = arith.trunci %both : i128 to i64
  %high = arith.trunci %upper : i128 to i64
  %x = arith.bitcast %low : i64 to f64
  %y = arith.bitcast %high : i64 to f64
  %r = arith.divf %x, %y : f64
  return %r : f64
}

func.func @address_arithmetic(%p: !llvm.ptr, %n: i64) -> f64 {
  %eight = arith.constant 8 : i64
  %address = llvm.ptrtoint %p : !llvm.ptr to i64
  %bytes = arith.muli %n, %eight : i64
  %moved = arith.addi %address, %bytes : i64
  %q = llvm.inttoptr %moved : i64 to !llvm.ptr
  %x = llvm.load %q : !llvm.ptr -> f64
  %r = arith.mulf %x, %x : f64
  llvm.store %r, %p : f64, !llvm.ptr
  return %r : f64
}
