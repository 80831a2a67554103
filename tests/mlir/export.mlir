// Other MLIR code calls the printed functions by their own signatures, and is called back.
// REQUIRES: mlir
// RUN: cotan opt %s --emit-mlir -o %t.mlir
// RUN: FileCheck %s < %t.mlir --implicit-check-not=cotan. --implicit-check-not=memset
// RUN: grep -v 'private @report(' %t.mlir | cat - %S/Inputs/caller.mlir \
// RUN:   | mlir-opt --one-shot-bufferize=bufferize-function-boundaries --expand-strided-metadata --lower-affine \
// RUN:       --convert-vector-to-llvm --convert-scf-to-cf --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner --entry-point-result=void --shared-libs=$(ls %llvm_lib/libmlir_c_runner_utils.so* | head -1) \
// RUN:   | FileCheck %s --check-prefix=RESULT --match-full-lines

// RUN: not cotan opt %s --passes=dce --emit-mlir 2>&1 | FileCheck %s --check-prefix=EARLY
// RUN: not cotan opt %s --passes=plan-saving 2>&1 | FileCheck %s --check-prefix=EARLY
// EARLY: export.mlir:{{[0-9]+:[0-9]+}}: error: in @gradient, cotan.derivative is unresolved

// CHECK-DAG: func.func private @report(memref<?xf64, strided<[?], offset: ?>>, index)
// CHECK-DAG: func.func @gradient(%arg0: tensor<?xf64>, %arg1: vector<2xf64>) -> (tensor<?xf64>, vector<2xf64>)
// CHECK-DAG: func.func @tail({{.*}}, %arg1: index) -> (memref<?xf64, strided<[?], offset: ?>>, index)
// RESULT:      10
// RESULT-NEXT: 20
// RESULT-NEXT: 30
// RESULT-NEXT: 14
// RESULT-NEXT: 4
// RESULT-NEXT: 6
// RESULT-NEXT: 2
!row = memref<?xf64, strided<[?], offset: ?>>

func.func private @report(!row, index)

func.func private @energy(%x: tensor<?xf64>, %k: vector<2xf64>) -> f64 {
  %zero = arith.constant dense<0.0> : tensor<f64>
  %dot = linalg.dot ins(%x, %x : tensor<?xf64>, tensor<?xf64>) outs(%zero : tensor<f64>) -> tensor<f64>
  %sum = tensor.extract %dot[] : tensor<f64>
  %second = vector.extract %k[1] : f64 from vector<2xf64>
  %y = arith.mulf %sum, %second : f64
  return %y : f64
}

func.func @gradient(%x: tensor<?xf64>, %k: vector<2xf64>) -> (tensor<?xf64>, vector<2xf64>) {
  %one = arith.constant 1.0 : f64
  %d:2 = enzyme.autodiff @energy(%x, %k, %one) {
    activity = [#enzyme<activity enzyme_active>, #enzyme<activity enzyme_active>],
    ret_activity = [#enzyme<activity enzyme_activenoneed>]
  } : (tensor<?xf64>, vector<2xf64>, f64) -> (tensor<?xf64>, vector<2xf64>)
  return %d#0, %d#1 : tensor<?xf64>, vector<2xf64>
}

func.func @tail(%m: !row, %skipped: index) -> (!row, index) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %m, %c0 : !row
  %left = arith.subi %n, %skipped : index
  %rest = memref.subview %m[%skipped] [%left] [1] : !row to !row
  call @report(%rest, %c0) : (!row, index) -> ()
  return %rest, %left : !row, index
}
