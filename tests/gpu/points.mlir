// Maps, reductions, gathers and scatters, under the emulator and in the interpreter for AMD.
// REQUIRES: numpy
// RUN: %emulated %numpy %S/Inputs/against_cpu.py %s %t -- --target cuda:sm_80 \
// RUN:   -- --target hip:gfx90a --interpret | FileCheck %s
// CHECK-COUNT-8: tensors agree
#id = affine_map<(i, j) -> (i, j)>
#swapped = affine_map<(i, j) -> (j, i)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>
#none = affine_map<(i, j) -> ()>

// The adjoints of the broadcast and of the scalar are reductions.
func.func @elementwise(%x: tensor<9x37xf32>, %y: tensor<37x9xf32>, %bias: tensor<37xf32>, %s: f32) -> tensor<9x37xf32> {
  %empty = tensor.empty() : tensor<9x37xf32>
  %r = linalg.generic {indexing_maps = [#id, #swapped, #column, #id], iterator_types = ["parallel", "parallel"]}
      ins(%x, %y, %bias : tensor<9x37xf32>, tensor<37x9xf32>, tensor<37xf32>) outs(%empty : tensor<9x37xf32>) {
  ^bb0(%a: f32, %b: f32, %c: f32, %old: f32):
    %p = arith.mulf %a, %b : f32
    %q = arith.addf %p, %c : f32
    %t = math.tanh %q : f32
    %u = arith.mulf %t, %s : f32
    linalg.yield %u : f32
  } -> tensor<9x37xf32>
  return %r : tensor<9x37xf32>
}

// sizes: 3 4500 3 4500
func.func @long_sums(%x: tensor<?x?xf64>, %rows: tensor<?xf64>, %columns: tensor<?xf64>, %all: tensor<f64>)
    -> (tensor<?xf64>, tensor<?xf64>, tensor<f64>) {
  %r:3 = linalg.generic {indexing_maps = [#id, #row, #column, #none], iterator_types = ["reduction", "reduction"]}
      ins(%x : tensor<?x?xf64>) outs(%rows, %columns, %all : tensor<?xf64>, tensor<?xf64>, tensor<f64>) {
  ^bb0(%a: f64, %r: f64, %c: f64, %t: f64):
    %most = arith.maximumf %r, %a : f64
    %sum = arith.addf %c, %a : f64
    %total = arith.addf %t, %a : f64
    linalg.yield %most, %sum, %total : f64, f64, f64
  } -> (tensor<?xf64>, tensor<?xf64>, tensor<f64>)
  return %r#0, %r#1, %r#2 : tensor<?xf64>, tensor<?xf64>, tensor<f64>
}

// sizes: 0
func.func @other_types(%x: tensor<300x5xi32>, %flags: tensor<300x5xi1>, %h: tensor<6x5xf16>, %nothing: tensor<?x5xf32>)
    -> (tensor<5xi32>, tensor<5xi1>, tensor<5xf16>, tensor<5xf32>) {
  %ints = arith.constant dense<7> : tensor<5xi32>
  %bits = arith.constant dense<true> : tensor<5xi1>
  %halves = arith.constant dense<1.0> : tensor<5xf16>
  %floats = arith.constant dense<2.5> : tensor<5xf32>
  %sum = linalg.reduce { arith.addi } ins(%x : tensor<300x5xi32>) outs(%ints : tensor<5xi32>) dimensions = [0]
  %odd = linalg.reduce { arith.andi } ins(%flags : tensor<300x5xi1>) outs(%bits : tensor<5xi1>) dimensions = [0]
  %half = linalg.reduce { arith.addf } ins(%h : tensor<6x5xf16>) outs(%halves : tensor<5xf16>) dimensions = [0]
  %none = linalg.reduce { arith.addf } ins(%nothing : tensor<?x5xf32>) outs(%floats : tensor<5xf32>) dimensions = [0]
  return %sum, %odd, %half, %none : tensor<5xi32>, tensor<5xi1>, tensor<5xf16>, tensor<5xf32>
}

// The adjoint of a gather is a scatter, and so is that of a window.
func.func @gather(%table: tensor<5x33xf32>, %ids: tensor<40xindex>) -> tensor<40x31xf32> {
  %r = tensor.generate {
  ^bb0(%i: index, %j: index):
    %two = arith.constant 2 : index
    %id = tensor.extract %ids[%i] : tensor<40xindex>
    %next = arith.addi %j, %two : index
    %a = tensor.extract %table[%id, %j] : tensor<5x33xf32>
    %b = tensor.extract %table[%id, %next] : tensor<5x33xf32>
    %p = arith.mulf %a, %b : f32
    tensor.yield %p : f32
  } : tensor<40x31xf32>
  return %r : tensor<40x31xf32>
}
