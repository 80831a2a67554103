// Kernels in the gpu dialect, against closed forms: in the interpreter for warps of 32 and of 64,
// and under the emulator.
// RUN: cotan run %s --interpret --target cuda:sm_80 | FileCheck %s
// RUN: cotan run %s --interpret --target hip:gfx90a | FileCheck %s
// RUN: %emulated cotan run %s --target cuda:sm_80 | FileCheck %s
// RUN: cotan opt %s | cotan opt - --interpret | FileCheck %s
// RUN: %if mlir %{ mlir-opt %s --gpu-kernel-outlining --mlir-print-op-generic | cotan opt - --interpret | FileCheck %s %}

module attributes {gpu.container_module} {

gpu.module @kernels [#nvvm.target<chip = "sm_80">] {
  memref.global "private" @tile : memref<80xf32, #gpu.address_space<workgroup>>

  func.func @twice(%x: f32) -> f32 {
    %y = arith.addf %x, %x : f32
    return %y : f32
  }

  // out[i] = 2 in[79 - i] within each block, through a global and through an attribution.
  gpu.func @reverse(%in: memref<?xf32>, %out: memref<?xf32>)
      workgroup(%other: memref<80xf32, 3>) private(%own: memref<1xf32, 5>) kernel {
    %zero = arith.constant 0 : index
    %last = arith.constant 79 : index
    %t = gpu.thread_id x upper_bound 80
    %i = gpu.global_id x
    %x = memref.load %in[%i] : memref<?xf32>
    %first = memref.get_global @tile : memref<80xf32, #gpu.address_space<workgroup>>
    memref.store %x, %first[%t] : memref<80xf32, #gpu.address_space<workgroup>>
    gpu.barrier
    %again = memref.get_global @tile : memref<80xf32, #gpu.address_space<workgroup>>
    %opposite = arith.subi %last, %t : index
    %y = memref.load %again[%opposite] : memref<80xf32, #gpu.address_space<workgroup>>
    memref.store %y, %other[%t] : memref<80xf32, 3>
    %z = memref.load %other[%t] : memref<80xf32, 3>
    memref.store %z, %own[%zero] : memref<1xf32, 5>
    %w = memref.load %own[%zero] : memref<1xf32, 5>
    %doubled = func.call @twice(%w) : (f32) -> f32
    memref.store %doubled, %out[%i] : memref<?xf32>
    gpu.return
  }
}

// Its kernel has the name of the other's.
gpu.module @more {
  gpu.func @reverse(%out: memref<1xi32>) kernel attributes {known_block_size = array<i32: 4, 2, 1>} {
    %zero = arith.constant 0 : index
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %words = memref.view %bytes[%zero][] : memref<?xi8, #gpu.address_space<workgroup>>
      to memref<2x4xi32, #gpu.address_space<workgroup>>
    %own = arith.index_cast %x : index to i32
    memref.store %own, %words[%y, %x] : memref<2x4xi32, #gpu.address_space<workgroup>>
    gpu.barrier
    %found = memref.load %words[%zero, %x] : memref<2x4xi32, #gpu.address_space<workgroup>>
    %old = memref.atomic_rmw addi %found, %out[%zero] : (i32, memref<1xi32>) -> i32
    gpu.return
  }
}

func.func private @reversed() -> (f32, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c80 = arith.constant 80 : index
  %c160 = arith.constant 160 : index
  %host = memref.alloc(%c160) : memref<?xf32>
  scf.for %i = %c0 to %c160 step %c1 {
    %n = arith.index_cast %i : index to i32
    %x = arith.sitofp %n : i32 to f32
    memref.store %x, %host[%i] : memref<?xf32>
  }
  %t0 = gpu.wait async
  %in, %t1 = gpu.alloc async [%t0] (%c160) : memref<?xf32>
  %out = gpu.alloc (%c160) : memref<?xf32>
  %t2 = gpu.memcpy async [%t1] %in, %host : memref<?xf32>, memref<?xf32>
  %t3 = gpu.launch_func async [%t2] @kernels::@reverse blocks in (%c2, %c1, %c1)
      threads in (%c80, %c1, %c1) args(%in : memref<?xf32>, %out : memref<?xf32>)
  gpu.wait [%t3]
  gpu.memcpy %host, %out : memref<?xf32>, memref<?xf32>
  gpu.dealloc %in : memref<?xf32>
  gpu.dealloc %out : memref<?xf32>
  %a = memref.load %host[%c1] : memref<?xf32>
  %b = memref.load %host[%c80] : memref<?xf32>
  memref.dealloc %host : memref<?xf32>
  return %a, %b : f32, f32
}

func.func private @counted() -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %start = arith.constant 1000 : i32
  %bytes = arith.constant 32 : i32
  %sum = memref.alloc() : memref<1xi32>
  gpu.memset %sum, %start : memref<1xi32>, i32
  gpu.launch_func @more::@reverse blocks in (%c1, %c2, %c2) threads in (%c4, %c2, %c1)
      dynamic_shared_memory_size %bytes args(%sum : memref<1xi32>)
  %found = memref.load %sum[%c0] : memref<1xi32>
  memref.dealloc %sum : memref<1xi32>
  return %found : i32
}

// Of the threads' numbers, in a block of 32 x 3, whose last warp of 64 is half empty.
func.func private @reduced() -> (i32, i32, i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c32 = arith.constant 32 : index
  %c70 = arith.constant 70 : index
  %out = memref.alloc() : memref<96x4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c3, %sz = %c1) {
    %row = arith.muli %ty, %sx : index
    %t = arith.addi %row, %tx : index
    %n = arith.index_cast %t : index to i32
    %sum = gpu.all_reduce add %n uniform {} : (i32) -> (i32)
    %most = gpu.all_reduce %n uniform {
    ^bb0(%x: i32, %y: i32):
      %larger = arith.maxsi %x, %y : i32
      gpu.yield %larger : i32
    } : (i32) -> (i32)
    %four = gpu.subgroup_reduce add %n cluster(size = 4, stride = 2) : (i32) -> i32
    %one = arith.constant 1 : i32
    %width = arith.constant 32 : i32
    %other, %valid = gpu.shuffle xor %n, %one, %width : i32
    %vector = vector.from_elements %sum, %most, %four, %other : vector<4xi32>
    vector.store %vector, %out[%t, %c0] : memref<96x4xi32>, vector<4xi32>
    gpu.terminator
  }
  %a = memref.load %out[%c70, %c0] : memref<96x4xi32>
  %b = memref.load %out[%c70, %c1] : memref<96x4xi32>
  %c = memref.load %out[%c70, %c2] : memref<96x4xi32>
  %d = memref.load %out[%c70, %c3] : memref<96x4xi32>
  memref.dealloc %out : memref<96x4xi32>
  return %a, %b, %c, %d : i32, i32, i32, i32
}

func.func @main() -> (f32, f32, i32, i32, i32, i32, i32) {
  // CHECK: {{^}}156{{$}}
  // CHECK-NEXT: {{^}}318{{$}}
  %a:2 = call @reversed() : () -> (f32, f32)
  // Four blocks add 2 (0 + 1 + 2 + 3) each.
  // CHECK-NEXT: {{^}}1048{{$}}
  %b = call @counted() : () -> i32
  // CHECK-NEXT: {{^}}4560{{$}}
  // CHECK-NEXT: {{^}}95{{$}}
  // 64 + 66 + 68 + 70
  // CHECK-NEXT: {{^}}268{{$}}
  // CHECK-NEXT: {{^}}71{{$}}
  %c:4 = call @reduced() : () -> (i32, i32, i32, i32)
  return %a#0, %a#1, %b, %c#0, %c#1, %c#2, %c#3 : f32, f32, i32, i32, i32, i32, i32
}

}
