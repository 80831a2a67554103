// A size whose bytes overflow is an error, not a small allocation.
// RUN: cotan build %s --entry in_memory -o %t.memory && cotan build %s --entry on_tensors -o %t.tensors
// RUN: cotan run %t.memory --input 3 --input 2 | grep -x 1
// RUN: cotan run %t.tensors --input 3 --input 2 | grep -x 1
// RUN: not cotan run %t.memory --input 4294967296 --input 4294967296 2>&1 | FileCheck %s
// RUN: not cotan run %t.memory --input 2305843009213693953 --input 1 2>&1 | FileCheck %s
// DEFINE: %{refused} = env ASAN_OPTIONS=allocator_may_return_null=1 not cotan run
// RUN: %{refused} %t.tensors --input 4294967296 --input 4294967296 2>&1 | grep 'out of memory'
// RUN: %{refused} %t.tensors --input 2305843009213693953 --input 1 2>&1 | grep 'out of memory'

func.func @in_memory(%rows: index, %columns: index) -> f64 {
  %one = arith.constant 1.0 : f64
  // CHECK: huge.mlir:[[@LINE+1]]:8: error: this memref has too many elements
  %m = memref.alloc(%rows, %columns) : memref<?x?xf64>
  linalg.fill ins(%one : f64) outs(%m : memref<?x?xf64>)
  %row = arith.remui %rows, %columns : index
  %y = memref.load %m[%row, %row] : memref<?x?xf64>
  memref.dealloc %m : memref<?x?xf64>
  return %y : f64
}

func.func @on_tensors(%rows: index, %columns: index) -> f64 {
  %one = arith.constant 1.0 : f64
  %two = arith.constant 2.0 : f64
  %first = arith.constant 0 : index
  %ones = tensor.splat %one[%rows, %columns] : tensor<?x?xf64>
  %t = tensor.insert %two into %ones[%first, %first] : tensor<?x?xf64>
  %row = arith.remui %rows, %columns : index
  %y = tensor.extract %t[%row, %first] : tensor<?x?xf64>
  return %y : f64
}
