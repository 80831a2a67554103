// The IR in an object has met no pass, and has source locations although it emits no DWARF.
// RUN: cotan cc -O3 -flto=thin -c %s -o %t.o
// RUN: llvm-readelf -S %t.o | not grep debug_
// RUN: llvm-objcopy --dump-section .llvm.lto=%t.bc %t.o
// RUN: llvm-dis %t.bc -o - | FileCheck %s
// RUN: cotan cc -O3 -S -emit-llvm %s -o - | FileCheck %s

// CHECK-DAG: c"enzyme_inactive\00"
// CHECK-DAG: c"enzyme_function_like=log\00"
__attribute__((enzyme_inactive)) double ignored(double x) { return x; }
__attribute__((enzyme_function_like("log"))) double like_log(double x) { return x; }

// CHECK-LABEL: define {{.*}} @at_two(
// CHECK: alloca double
// CHECK: fcmp oeq {{.*}} !dbg ![[PLACE:[0-9]+]]
// CHECK: ![[PLACE]] = !DILocation(line: [[#@LINE+1]],
double at_two(double p) { return p == 2.0 ? p * p : 0; }
