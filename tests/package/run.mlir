// Results come first, and then derivatives in the order asked for.
// RUN: cotan run %s --input 1,2,3 --input 0.5 --grad 1,0 --interpret | FileCheck %s
// RUN: cotan run %s --input 1,2,3 --input 0.5 --grad 1,0 | FileCheck %s
// CHECK:      {{^}}7{{$}}
// CHECK-NEXT: f64[3] 0.5 2 4.5{{$}}
// CHECK-NEXT: {{^}}14{{$}}
// CHECK-NEXT: f64[3] 1 2 3{{$}}

// RUN: cotan run %s --input 1,2,3 --input 0.5 --grad 0 --seed 0 --seed 1,0,2 | FileCheck %s --check-prefix=SEED
// SEED: grad.{{.*}}: f64[3] 1 0 6{{$}}

// RUN: cotan run %s --input 1,2 --input 0.5 --jvp 0 --tangent 1,0 | FileCheck %s --check-prefix=JVP
// JVP:      f64[2] 0.5 2{{$}}
// JVP-NEXT: {{^}}1{{$}}
// JVP-NEXT: jvp.{{.*}}: f64[2] 1 0{{$}}

// RUN: cotan run %s --input 1,2 --input 0.5 --jacobian 0,1 | FileCheck %s --check-prefix=JACOBIAN
// RUN: cotan run %s --input 1,2 --input 0.5 --jacobian 0,1 --interpret | FileCheck %s --check-prefix=JACOBIAN
// JACOBIAN:      jacobian.{{.*}}: f64[2] 1 2{{$}}
// JACOBIAN-NEXT: {{^}}5{{$}}
// JACOBIAN-NEXT: f64[2, 2] 1 0 0 2{{$}}
// JACOBIAN-NEXT: f64[2] 1 4{{$}}

// RUN: cotan run %s --input 1,2 --input 0.5 --hvp 0,1 --tangent 1,0 --tangent 3 | FileCheck %s --check-prefix=HVP
// HVP:      hvp.{{.*}}: f64[2] 7 12{{$}}
// HVP-NEXT: {{^}}2{{$}}

// RUN: cotan run %s --input 1,2 --input 0.5 --repeat 3 2>&1 | FileCheck %s --check-prefix=REPEAT
// REPEAT: median_ms={{[0-9]+\.[0-9]+}}

// y = scale * x * x, and its sum.
func.func @main(%x: tensor<?xf64>, %scale: f64) -> (f64, tensor<?xf64>) {
  %true = arith.constant true
  %zero = arith.constant 0.0 : f64
  %n = "cotan.dim"(%x) : (tensor<?xf64>) -> i64
  %empty = "cotan.splat"(%zero, %n) : (f64, i64) -> tensor<?xf64>
  %y = "cotan.kernel"(%empty, %n) ({
  ^entry(%i: i64):
    %e = "cotan.extract"(%x, %true, %i) : (tensor<?xf64>, i1, i64) -> f64
    %square = arith.mulf %e, %e : f64
    %scaled = arith.mulf %square, %scale : f64
    "cotan.put"(%scaled, %true, %i) : (f64, i1, i64) -> ()
  }) {imm = 0} : (tensor<?xf64>, i64) -> tensor<?xf64>
  %start = "cotan.splat"(%zero) : (f64) -> tensor<f64>
  %sum = "cotan.kernel"(%start, %n) ({
  ^entry(%i: i64):
    %term = "cotan.extract"(%y, %true, %i) : (tensor<?xf64>, i1, i64) -> f64
    "cotan.put"(%term, %true) : (f64, i1) -> ()
  }) {imm = 1} : (tensor<f64>, i64) -> tensor<f64>
  %total = "cotan.extract"(%sum, %true) : (tensor<f64>, i1) -> f64
  return %total, %y : f64, tensor<?xf64>
}
