// What each kind of op becomes. `opt` verifies the output.
// RUN: cotan opt %s --emit-llvm | opt -S | FileCheck %s
// RUN: cotan opt %s --emit-llvm -g | opt -S | FileCheck %s --check-prefix=LINES

// CHECK: @table = external constant [80 x i8]
llvm.mlir.global external constant @table() : !llvm.array<80 x i8>
func.func private @malloc(i64) -> !llvm.ptr
func.func private @free(!llvm.ptr)

// CHECK-LABEL: define internal { i1, double } @arithmetic(i32 %0, double %1, half %2)
// CHECK: add nuw nsw i32
// CHECK: trunc nsw i32
// CHECK: zext nneg i32
// CHECK: call nsz afn double @llvm.exp.f64
// CHECK: call double @exp(double %1) #[[ERRNO:[0-9]+]]
// CHECK: call double @erf(double %1) #[[PURE:[0-9]+]]
// CHECK: fpext half
// CHECK-NEXT: call float @expm1f
// CHECK-NEXT: fptrunc
// CHECK: %[[ZERO:.*]] = fcmp oeq double %1, 0.0
// CHECK-NEXT: %[[PRODUCT:.*]] = fmul arcp double %1
// CHECK-NEXT: %[[SCALED:.*]] = select i1 %[[ZERO]], double 0.000000e+00, double %[[PRODUCT]]
// CHECK: insertvalue { i1, double } {{.*}}, double %[[SCALED]], 1
// LINES: add nuw nsw i32 {{.*}} !dbg ![[ADD:[0-9]+]]
// LINES: emissionKind: LineTablesOnly
// LINES: DISubprogram(name: "arithmetic", {{.*}}DIFlagArtificial
// LINES: ![[ADD]] = !DILocation(line: [[@LINE+2]], column:
func.func private @arithmetic(%n: i32, %x: f64, %h: f16) -> (i1, f64) {
  %0 = arith.addi %n, %n overflow<nsw,nuw> : i32
  %1 = arith.trunci %0 overflow<nsw> : i32 to i1
  %2 = arith.extui %0 {cotan.nsw} : i32 to i64
  %3 = math.exp %x fastmath<nsz,afn> : f64
  %4 = math.exp %x {cotan.errno} : f64
  %5 = math.erf %x : f64
  %6 = math.expm1 %h : f16
  %7 = "cotan.scale"(%x, %3) {arcp, nnan} : (f64, f64) -> f64
  %8 = "cotan.surrogate"(%7, %x) : (f64, f64) -> f64
  return %1, %8 : i1, f64
}

// CHECK-LABEL: define void @memory(ptr noalias %0, i64 %1, i8 %2)
// CHECK-NEXT: entry:
// CHECK-NEXT: alloca [24 x i8], align 16
// CHECK: @llvm.stacksave
// CHECK: alloca i8, i64 %1, align 32
// CHECK: getelementptr inbounds [24 x i8], ptr %0, i64 %1
// CHECK: mul nsw i64 %1, -8
// CHECK: load volatile double, {{.*}} align 4, !alias.scope ![[TWO:[0-9]+]], !noalias ![[ONE:[0-9]+]]
// CHECK: load double, {{.*}} !alias.scope ![[ONE]], !noalias ![[TWO]]
// CHECK-NEXT: fadd reassoc
// CHECK-NEXT: store double {{.*}} !alias.scope ![[ONE]], !noalias ![[TWO]]
// CHECK: @llvm.memcpy{{.*}}@table, i64 %1, i1 true)
// CHECK: @llvm.stackrestore
// CHECK: @cotan_tape_mark()
// CHECK: @cotan_tape_alloc(i64 %1, i64 64)
// CHECK: %[[HEAP:.*]] = call ptr @malloc(i64 %1)
// CHECK: @cotan_tape_defer(ptr @free, ptr %[[HEAP]], i64 0, i64 0)
// CHECK: @cotan_tape_release
// CHECK-NEXT: fence syncscope("singlethread")
func.func @memory(%p: !llvm.ptr {llvm.noalias}, %n: i64, %byte: i8) {
  %stack = "llvm.intr.stacksave"() : () -> !llvm.ptr
  %q = llvm.alloca %n x i8 {alignment = 32} : (i64) -> !llvm.ptr
  scf.for %i = %n to %n step %n : i64 {
    %size = arith.constant 24 : i64
    %slot = llvm.alloca %size x i8 : (i64) -> !llvm.ptr
    "llvm.intr.memset"(%slot, %byte, %size) <{isVolatile = false}> : (!llvm.ptr, i8, i64) -> ()
  }
  %0 = llvm.getelementptr inbounds %p[%n] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.array<24 x i8>
  %1 = "cotan.getelementptr"(%0, %n) {imm = -8, inbounds} : (!llvm.ptr, i64) -> !llvm.ptr
  %x = llvm.load volatile %1 {alignment = 4, cotan.group = 2} : !llvm.ptr -> f64
  "cotan.accumulate"(%x, %q) {group = 1, reassoc} : (f64, !llvm.ptr) -> ()
  %table = llvm.mlir.addressof @table : !llvm.ptr
  "llvm.intr.memcpy"(%q, %table, %n) <{isVolatile = true}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  "llvm.intr.stackrestore"(%stack) : (!llvm.ptr) -> ()
  %mark = "cotan.tape_mark"() : () -> !llvm.ptr
  %tape = "cotan.tape_alloc"(%n) {align = 64} : (i64) -> !llvm.ptr
  %heap = "cotan.allocate"(%n) {symbol = @malloc} : (i64) -> !llvm.ptr
  "cotan.free"(%heap) {symbol = @free, deferred} : (!llvm.ptr) -> ()
  "cotan.tape_release"(%mark) : (!llvm.ptr) -> ()
  return
}

// CHECK-LABEL: define double @stops
// CHECK: br i1 %0, label %then, label %else, !prof
// CHECK: call void @cotan_fail(ptr @cotan.message)
// CHECK-NEXT: unreachable
func.func @stops(%bad: i1, %x: f64) -> f64 {
  %r = scf.if %bad -> (f64) {
    "cotan.fail"() {text = "wrong"} : () -> ()
    "cotan.unreachable"() : () -> ()
    scf.yield %x : f64
  } else {
    scf.yield %x : f64
  }
  return %r : f64
}

// CHECK-LABEL: define internal i1 @catches
// CHECK: invoke double @stops
// CHECK: phi i1 [ false, %returned ], [ true, %unwound ]
func.func private @catches(%bad: i1, %x: f64) -> i1 {
  %r:4 = "cotan.call"(%bad, %x) {symbol = @stops, catches} : (i1, f64) -> (f64, i1, !llvm.ptr, i32)
  return %r#1 : i1
}

// CHECK-DAG: attributes #[[ERRNO]] = { nounwind willreturn }
// CHECK-DAG: attributes #[[PURE]] = { nounwind willreturn memory(none) }
