; The IR in the section .llvm.lto of an object from cotan 0.1.0, without what names a processor.
; It has each marker and registration of <cotan/cotan.h>.
source_filename = "requests.c"

@rate = dso_local global double 2.000000e+00, align 8
@__cotan_forward_rule_0 = internal constant [2 x ptr] [ptr @twice, ptr @forward], align 16
@__cotan_reverse_rule_1 = internal constant [3 x ptr] [ptr @twice, ptr null, ptr @reverse], align 16
@__cotan_inactive_2 = internal constant [1 x ptr] [ptr @level], align 8
@drate = dso_local global double 0.000000e+00, align 8
@.str = private unnamed_addr constant [19 x i8] c"%g %g %g %g %g %g\0A\00", align 1
@llvm.compiler.used = appending global [3 x ptr] [ptr @__cotan_forward_rule_0, ptr @__cotan_reverse_rule_1, ptr @__cotan_inactive_2], section "llvm.metadata"
@__cotan_marked_file = weak_odr hidden constant i8 0

define dso_local double @twice(double noundef %0) {
  %2 = alloca double, align 8
  store double %0, ptr %2, align 8
  %3 = load double, ptr %2, align 8
  %4 = fmul double 2.000000e+00, %3
  ret double %4
}

define dso_local double @level(double noundef %0) {
  %2 = alloca double, align 8
  store double %0, ptr %2, align 8
  %3 = load double, ptr %2, align 8
  ret double %3
}

define internal double @forward(double noundef %0, double noundef %1) {
  %3 = alloca double, align 8
  %4 = alloca double, align 8
  store double %0, ptr %3, align 8
  store double %1, ptr %4, align 8
  %5 = load double, ptr %4, align 8
  %6 = fmul double 1.000000e+01, %5
  ret double %6
}

define internal double @reverse(double noundef %0, double noundef %1) {
  %3 = alloca double, align 8
  %4 = alloca double, align 8
  store double %0, ptr %3, align 8
  store double %1, ptr %4, align 8
  %5 = load double, ptr %4, align 8
  %6 = fmul double 1.000000e+02, %5
  ret double %6
}

define dso_local i32 @main() {
  %1 = alloca double, align 8
  %2 = alloca double, align 8
  %3 = alloca double, align 8
  %4 = alloca double, align 8
  %5 = alloca double, align 8
  %6 = alloca double, align 8
  %7 = alloca ptr, align 8
  %8 = alloca double, align 8
  %9 = alloca ptr, align 8
  %10 = alloca double, align 8
  %11 = alloca ptr, align 8
  %12 = alloca double, align 8
  %13 = alloca ptr, align 8
  %14 = alloca double, align 8
  %15 = alloca ptr, align 8
  store double 3.000000e+00, ptr %1, align 8
  store double 0.000000e+00, ptr %2, align 8
  store double 0.000000e+00, ptr %3, align 8
  store double 1.000000e+00, ptr %4, align 8
  store double 0.000000e+00, ptr %6, align 8
  call void (ptr, ...) @__cotan_global(ptr noundef @rate, ptr noundef @drate)
  store ptr @f, ptr %9, align 8
  %16 = call ptr @__cotan_reverse(ptr noundef @f, i32 noundef 1, ptr noundef null)
  %17 = call ptr (ptr, ...) @__cotan_dup(ptr noundef %1, ptr noundef %2)
  %18 = call double @__cotan_scalar_f64(double noundef 5.000000e+00, ptr noundef %3)
  %19 = call double %16(ptr noundef %17, double noundef %18)
  store double %19, ptr %10, align 8
  %20 = load double, ptr %10, align 8
  store double %20, ptr %8, align 8
  store ptr @f, ptr %11, align 8
  %21 = call ptr @__cotan_forward(ptr noundef @f, i32 noundef 1, ptr noundef %5)
  %22 = call double @__cotan_scalar_f64(double noundef 5.000000e+00, ptr noundef %4)
  %23 = call double %21(ptr noundef %1, double noundef %22)
  store double %23, ptr %12, align 8
  %24 = load double, ptr %12, align 8
  store ptr @f, ptr %13, align 8
  %25 = call ptr @__cotan_begin(ptr noundef @f, ptr noundef %7)
  %26 = call ptr (ptr, ...) @__cotan_dup(ptr noundef %1, ptr noundef %6)
  %27 = call double %25(ptr noundef %26, double noundef 7.000000e+00)
  store double %27, ptr %14, align 8
  %28 = load double, ptr %14, align 8
  store ptr @f, ptr %15, align 8
  %29 = load ptr, ptr %7, align 8
  %30 = call ptr @__cotan_end(ptr noundef @f, ptr noundef %29, ptr noundef %4)
  %31 = call ptr (ptr, ...) @__cotan_dup(ptr noundef %1, ptr noundef %6)
  %32 = call double %30(ptr noundef %31, double noundef 7.000000e+00)
  %33 = load double, ptr %8, align 8
  %34 = load double, ptr %2, align 8
  %35 = load double, ptr %3, align 8
  %36 = load double, ptr @drate, align 8
  %37 = load double, ptr %5, align 8
  %38 = load double, ptr %6, align 8
  %39 = call i32 (ptr, ...) @printf(ptr noundef @.str, double noundef %33, double noundef %34, double noundef %35, double noundef %36, double noundef %37, double noundef %38)
  ret i32 0
}

declare void @__cotan_global(ptr noundef, ...)

define internal double @f(ptr noundef %0, double noundef %1) {
  %3 = alloca ptr, align 8
  %4 = alloca double, align 8
  store ptr %0, ptr %3, align 8
  store double %1, ptr %4, align 8
  %5 = load ptr, ptr %3, align 8
  call void @__cotan_extent(ptr noundef %5, i64 noundef 8)
  %6 = load double, ptr @rate, align 8
  %7 = load ptr, ptr %3, align 8
  %8 = load double, ptr %7, align 8
  %9 = fmul double %6, %8
  %10 = load double, ptr %4, align 8
  %11 = load double, ptr %4, align 8
  %12 = call double @twice(double noundef %11)
  %13 = call double @llvm.fmuladd.f64(double %9, double %10, double %12)
  %14 = load double, ptr %4, align 8
  %15 = call double @level(double noundef %14)
  %16 = fadd double %13, %15
  %17 = load double, ptr %4, align 8
  %18 = call double @__cotan_stop_f64(double noundef %17)
  %19 = fadd double %16, %18
  ret double %19
}

declare ptr @__cotan_reverse(ptr noundef, i32 noundef, ptr noundef)

declare ptr @__cotan_dup(ptr noundef, ...)

declare double @__cotan_scalar_f64(double noundef, ptr noundef)

declare ptr @__cotan_forward(ptr noundef, i32 noundef, ptr noundef)

declare ptr @__cotan_begin(ptr noundef, ptr noundef)

declare ptr @__cotan_end(ptr noundef, ptr noundef, ptr noundef)

declare i32 @printf(ptr noundef, ...)

declare void @__cotan_extent(ptr noundef, i64 noundef)

declare double @llvm.fmuladd.f64(double, double, double) #0

declare double @__cotan_stop_f64(double noundef)

attributes #0 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.commandline = !{!0}
!cotan.object = !{!1}

!0 = !{!"cotan-options -O0"}
!1 = !{i32 1, !"requests.c"}
