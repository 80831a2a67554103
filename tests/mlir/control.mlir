// Affine and structured control flow, and the ops of arith and math that are made of others.
// REQUIRES: mlir
// RUN: %python %S/Inputs/against_mlir.py %s
// ALSO: --lower-affine --scf-forall-to-parallel
// ALSO: --affine-loop-tile=tile-size=2 --affine-parallelize
// ALSO: --lower-affine --arith-expand --convert-scf-to-cf

func.func @loops(%a: memref<?x8xf64>, %n: index, %s: f64) -> f64 {
  %r = affine.for %i = max affine_map<()[n] -> (n - 4, 1)>()[%n] to min affine_map<()[n] -> (n * 3, 5)>()[%n]
      iter_args(%sum = %s) -> f64 {
    affine.for %j = affine_map<(i) -> (i)>(%i) to 8 step 3 {
      %e = affine.load %a[(%j - 6) floordiv 4 + 2, (%i - %j) mod 5 + symbol(%n)] : memref<?x8xf64>
      %wave = math.sin %e : f64
      affine.store %wave, %a[%i, (%j - 3) ceildiv 2 + 1] : memref<?x8xf64>
    }
    %next = affine.if affine_set<(i)[n] : (i - n >= 0, i mod 2 == 0)>(%i)[%n] -> f64 {
      %e = affine.load %a[%i, -%i + 7] : memref<?x8xf64>
      %p = arith.mulf %e, %sum : f64
      affine.yield %p : f64
    } else {
      affine.yield %sum : f64
    }
    affine.yield %next : f64
  }
  return %r : f64
}

func.func @parallel(%a: memref<4x6xf64>, %n: index, %s: f64) -> (f64, f64, f64, f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r:2 = affine.parallel (%i, %j) = (0, max(1, symbol(%n))) to (4, min(6, symbol(%n) * 4)) step (1, 2)
      reduce ("addf", "mulf") -> (f64, f64) {
    %e = affine.load %a[%i, %j] : memref<4x6xf64>
    affine.yield %e, %e : f64, f64
  }
  %t:2 = scf.parallel (%i, %j) = (%c0, %c1) to (%c4, %c4) step (%n, %c1) init (%s, %s) -> (f64, f64) {
    %e = memref.load %a[%i, %j] : memref<4x6xf64>
    scf.reduce(%e, %e : f64, f64) {
    ^bb0(%x: f64, %y: f64):
      %z = arith.mulf %x, %y : f64
      scf.reduce.return %z : f64
    }, {
    ^bb0(%x: f64, %y: f64):
      %z = arith.maximumf %x, %y : f64
      scf.reduce.return %z : f64
    }
  }
  scf.forall (%i, %j) in (%n, 3) {
    memref.store %s, %a[%i, %j] : memref<4x6xf64>
  }
  return %r#0, %r#1, %t#0, %t#1 : f64, f64, f64, f64
}

func.func @indices(%n: index) -> (index, index, index, index, index, index) {
  %flat = affine.apply affine_map<(n) -> (n * 20 + 7)>(%n)
  %at:3 = affine.delinearize_index %flat into (%n, 5) : index, index, index
  %back = affine.linearize_index [%at#2, %at#0, %n] by (9, 6, 3) : index
  %least = affine.min affine_map<(a)[b] -> (a, b + 1, 9)>(%flat)[%n]
  %sum = index.add %least, %back
  %is_less = index.cmp slt(%sum, %flat)
  %seven = index.constant 7
  %either = arith.select %is_less, %seven, %sum : index
  return %at#0, %at#1, %at#2, %back, %least, %either : index, index, index, index, index, index
}

func.func @switches(%a: memref<5xf64>, %s: f64) {
  affine.for %i = 0 to 5 {
    %e = affine.load %a[%i] : memref<5xf64>
    %first = scf.index_switch %i -> f64
    case 3 {
      scf.yield %s : f64
    }
    case 1 {
      %p = arith.mulf %e, %s : f64
      scf.yield %p : f64
    }
    default {
      scf.yield %e : f64
    }
    %second = scf.execute_region -> f64 {
      %flag = arith.index_cast %i : index to i32
      %is_small = arith.cmpf olt, %first, %s : f64
      %holds = arith.cmpi sge, %flag, %flag : i32
      cf.assert %holds, "an integer differs from itself"
      cf.switch %flag : i32, [default: ^wave(%first : f64), -1: ^wave(%s : f64), 2: ^wave(%s : f64), 4: ^same]
    ^same:
      scf.yield %e : f64
    ^wave(%x: f64):
      %y = math.cos %x : f64
      scf.yield %y : f64
    }
    affine.store %second, %a[%i] : memref<5xf64>
  }
  return
}

func.func @integers(%a: memref<9xi32>, %b: memref<9xi32>, %out: memref<9x12xi32>) {
  %c3 = arith.constant 3 : i32
  %c1 = arith.constant 1 : i32
  affine.for %i = 0 to 9 {
    %x = affine.load %a[%i] : memref<9xi32>
    %any = affine.load %b[8 - %i] : memref<9xi32>
    %y = arith.ori %any, %c1 : i32
    %small = arith.remsi %y, %c3 : i32
    %0 = arith.floordivsi %x, %y : i32
    %1 = arith.ceildivsi %x, %y : i32
    %2 = arith.ceildivui %x, %y : i32
    %3, %carry = arith.addui_extended %x, %y : i32, i1
    %4 = arith.extui %carry : i1 to i32
    %low, %5 = arith.mulsi_extended %x, %y : i32
    %same, %6 = arith.mului_extended %x, %y : i32
    %7 = math.absi %x : i32
    %8 = math.ctpop %x : i32
    %9 = math.ctlz %x : i32
    %10 = math.cttz %x : i32
    %11 = math.ipowi %y, %small : i32
    %row = vector.from_elements %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11 : vector<12xi32>
    affine.vector_store %row, %out[%i, 0] : memref<9x12xi32>, vector<12xi32>
  }
  return
}

func.func @floats(%x: f64, %y: f64) -> (f64, f64, f64, f64, f64, f64, i1, i1) {
  %minus_three = arith.constant -3 : i32
  %two = arith.constant 2 : i64
  %0 = math.fpowi %x, %minus_three : f64, i32
  %1 = math.fpowi %y, %two : f64, i64
  %2 = math.rsqrt %1 : f64
  %3, %4 = math.sincos %x : f64
  %5 = math.erf %x : f64
  %6 = math.isnan %x : f64
  %7 = math.isfinite %x : f64
  return %0, %1, %2, %3, %4, %5, %6, %7 : f64, f64, f64, f64, f64, f64, i1, i1
}
