// RUN: cotan opt --passes=rejoin,simplify,dce %s | FileCheck %s

// One arm replaces the low half. The other gives the word back whole.
// CHECK-LABEL: func.func @halves
// CHECK-SAME:    [[WORD:%[0-9]+]]: i64
// CHECK:         [[JOINED:%[0-9]+]] = scf.if
// CHECK:           arith.ori
// CHECK:         } else {
// CHECK-NEXT:      scf.yield [[WORD]] : i64
// CHECK-NEXT:    }
// CHECK-NEXT:    return [[JOINED]]
func.func @halves(%word: i64, %member: i32, %is_narrow: i1) -> i64 {
  %mask = arith.constant -4294967296 : i64
  %kept = arith.andi %word, %mask : i64
  %high, %low = scf.if %is_narrow -> (i64, i32) {
    scf.yield %kept, %member : i64, i32
  } else {
    %own = arith.trunci %word : i64 to i32
    scf.yield %kept, %own : i64, i32
  }
  %wide = arith.extui %low : i32 to i64
  %all = arith.ori %high, %wide : i64
  return %all : i64
}
