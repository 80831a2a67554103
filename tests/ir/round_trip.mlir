// This file is in the printer's own style, so printing it must give it back.
// RUN: grep -v '^//' %s | sed '/./,$!d' > %t.mlir
// RUN: cotan opt %s | diff %t.mlir -

module attributes {cotan.strict, cotan.save_everything} {
llvm.mlir.global external constant @table() {cotan.inactive} : !llvm.array<80 x i8>
llvm.mlir.global external @"odd \22name\22\0A"() {cotan.display = "caf\C3\A9", cotan.escapes} : !llvm.array<0 x i8>
func.func private @malloc(i64) -> !llvm.ptr
func.func private @free(!llvm.ptr) attributes {cotan.public}
func.func private @log(f64, !llvm.ptr {llvm.noalias}) -> f64 attributes {cotan.summary = "observes", cotan.forward = @free, cotan.augmented = @sweeps, cotan.reverse = @malloc}

func.func private @constants() {
  %0 = arith.constant true
  %1 = arith.constant -128 : i8
  %2 = arith.constant -9223372036854775808 : i64
  %3 = arith.constant 0x80000000000000000000000000000001 : i128
  %4 = arith.constant 0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFF : i256
  %5 = arith.constant 0.1 : f64
  %6 = arith.constant 0.30000000000000004 : f64
  %7 = arith.constant -0.0 : f64
  %8 = arith.constant 4.94066e-324 : f64
  %9 = arith.constant 1.0e+30 : f32
  %10 = arith.constant 0x7FF8000000000001 : f64
  %11 = arith.constant 0xFF800000 : f32
  %12 = arith.constant 1.5 : f16
  %13 = arith.constant 256.0 : bf16
  %14 = arith.constant 0.1 : f80
  %15 = arith.constant 2.5 : f128
  %16 = llvm.mlir.poison : i7
  %17 = llvm.mlir.zero : !llvm.ptr
  %18 = llvm.mlir.addressof @"odd \22name\22\0A" : !llvm.ptr
  %19 = "cotan.addressof"() {symbol = @log} : () -> !llvm.ptr
  return
}

func.func @arithmetic(%0: i32, %1: f64, %2: !llvm.ptr) -> (i1, f64) {
  %3 = arith.addi %0, %0 overflow<nsw,nuw> : i32
  %4 = arith.divsi %3, %0 {cotan.speculative} : i32
  %5 = arith.trunci %4 overflow<nsw> : i32 to i8
  %6 = arith.cmpi uge, %0, %4 : i32
  %7 = llvm.icmp "ult" %2, %2 : !llvm.ptr
  %8 = arith.cmpf une, %1, %1 fastmath<nnan> : f64
  %9 = arith.select %8, %2, %2 : !llvm.ptr
  %10 = llvm.ptrtoint %9 : !llvm.ptr to i64
  %11 = llvm.inttoptr %10 : i64 to !llvm.ptr
  %12 = arith.bitcast %10 : i64 to f64
  %13 = arith.truncf %12 {cotan.contract} : f64 to f32
  %14 = arith.mulf %1, %12 fastmath<fast> : f64
  %15 = math.exp %14 fastmath<nsz,afn> {cotan.errno} : f64
  %16 = math.fma %1, %14, %15 : f64
  %17 = "llvm.intr.fmuladd"(%1, %14, %16) <{fastmathFlags = #llvm.fastmath<reassoc,ninf>}> : (f64, f64, f64) -> f64
  %18 = "cotan.scale"(%17, %1) {arcp} : (f64, f64) -> f64
  %19 = "cotan.surrogate"(%18, %1) : (f64, f64) -> f64
  %20, %21 = "cotan.foreign"(%19) {text = "asm", imm = 3} : (f64) -> (i1, f64)
  return %20, %21 : i1, f64
}

func.func @memory(%0: !llvm.ptr {llvm.noalias}, %1: i64, %2: i8) {
  %3 = "llvm.intr.stacksave"() : () -> !llvm.ptr
  %4 = llvm.alloca %1 x i8 {alignment = 32} : (i64) -> !llvm.ptr
  %5 = llvm.getelementptr inbounds %0[%1] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.array<24 x i8>
  %6 = llvm.getelementptr %5[%1] : (!llvm.ptr, i64) -> !llvm.ptr, i8
  %7 = "cotan.getelementptr"(%6, %1) {imm = -8, inbounds} : (!llvm.ptr, i64) -> !llvm.ptr
  %8 = llvm.load volatile %7 {alignment = 4, cotan.group = 2, cotan.stable, cotan.restorable} : !llvm.ptr -> f64
  llvm.store %8, %4 {cotan.group = 1, cotan.undo} : f64, !llvm.ptr
  "cotan.accumulate"(%8, %4) {align = 2, group = 1} : (f64, !llvm.ptr) -> ()
  "llvm.intr.memcpy"(%4, %0, %1) <{isVolatile = true}> {cotan.align = 8} : (!llvm.ptr, !llvm.ptr, i64) -> ()
  "llvm.intr.memmove"(%4, %0, %1) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  "llvm.intr.memset"(%4, %2, %1) <{isVolatile = false}> : (!llvm.ptr, i8, i64) -> ()
  "llvm.intr.stackrestore"(%3) : (!llvm.ptr) -> ()
  %9 = "cotan.tape_mark"() : () -> !llvm.ptr
  %10 = "cotan.tape_alloc"(%1) {align = 64} : (i64) -> !llvm.ptr
  %11 = "cotan.allocate"(%1) {symbol = @malloc} : (i64) -> !llvm.ptr
  "cotan.free"(%11) {symbol = @free, deferred} : (!llvm.ptr) -> ()
  "cotan.tape_release"(%9) : (!llvm.ptr) -> ()
  return
}

func.func private @sweeps.reverse(!llvm.ptr, f64) -> (f64, i32)

func.func private @sweeps(%0: i32, %1: f64, %2: i1) -> (f64, !llvm.ptr) {
  %3 = scf.for %4 = %0 to %0 step %0 iter_args(%5 = %1) -> (f64) : i32 {
    scf.yield %5 : f64
  } {cotan.label = 0}
  %6, %7 = scf.while (%8 = %3, %9 = %0) : (f64, i32) -> (f64, i32) {
    scf.condition(%2) %8, %9 : f64, i32
  } do { ^again(%next0: f64, %next1: i32): scf.yield %next0, %next1 : f64, i32 } attributes {cotan.label = 1}
  %10 = "cotan.turn"(%6) {symbol = @sweeps.reverse} : (f64) -> f64
  scf.while : () -> () {
    scf.condition(%2)
  } do { scf.yield } attributes {cotan.reverses = 1}
  scf.for %11 = %0 to %0 step %0 : i32 {
    scf.if %2 {
      %12 = "cotan.recall"(%1) : (f64) -> f64
      scf.yield
    }
    scf.yield
  } {cotan.any_order, cotan.reverses = 0}
  %13 = scf.if %2 -> (f64) {
    "cotan.fail"() {text = "50% \5C \22wrong\22"} : () -> ()
    "cotan.unreachable"() : () -> ()
    %14 = llvm.mlir.poison : f64
    scf.yield %14 : f64
  } else {
    scf.yield %10 : f64
  }
  "cotan.return"(%13, %0) : (f64, i32) -> ()
}

func.func @calls(%0: f64, %1: !llvm.ptr) -> f64 {
  %2 = func.call @log(%0, %1) : (f64, !llvm.ptr) -> f64
  %3, %4, %5, %6 = "cotan.call"(%2, %1) {symbol = @log, catches} : (f64, !llvm.ptr) -> (f64, i1, !llvm.ptr, i32)
  %7, %8 = "cotan.derivative"(%0, %1, %1, %1, %1, %1, %1) {symbol = @log, mode = "reverse_begin", width = 2, arguments = "adg", results = "a"} : (f64, !llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> (f64, !llvm.ptr)
  %9, %10 = "cotan.derivative"(%0, %1, %1, %1, %1, %1, %1, %0, %0, %8) {symbol = @log, mode = "reverse_end", width = 2, arguments = "adg", results = "a"} : (f64, !llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr, f64, f64, !llvm.ptr) -> (f64, f64)
  cf.br ^bb2
^bb1(%11: f64):
  cf.cond_br %4, ^bb3(%12 : f64), ^bb1(%11 : f64)
^bb2:
  %12 = arith.negf %10 : f64
  cf.cond_br %4, ^bb1(%9 : f64), ^bb4
^bb3(%13: f64):
  return %13 : f64
^bb4:
  llvm.unreachable
}
}
