// C = A B for 8 x K by K x 16, as a textbook writes it: one block of 8 x 8 threads, which stage
// tiles through registers and pad them with zeros. `main` gives the largest error.
!tile = memref<8x8xf32, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {

gpu.module @tiles {
  gpu.func @product(%a: memref<8x?xf32>, %b: memref<?x16xf32>, %c: memref<8x16xf32>)
      workgroup(%as: !tile, %bs: !tile) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c16 = arith.constant 16 : index
    %zero = arith.constant 0.0 : f32
    %size = memref.dim %a, %c1 : memref<8x?xf32>
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    scf.for %first = %c0 to %c16 step %c8 {
      %column = arith.addi %first, %x : index
      %total = scf.for %k = %c0 to %size step %c8 iter_args(%sum = %zero) -> f32 {
        %across = arith.addi %k, %x : index
        %down = arith.addi %k, %y : index
        %is_in_a = arith.cmpi slt, %across, %size : index
        %is_in_b = arith.cmpi slt, %down, %size : index
        %from_a = scf.if %is_in_a -> f32 {
          %element = memref.load %a[%y, %across] : memref<8x?xf32>
          scf.yield %element : f32
        } else {
          scf.yield %zero : f32
        }
        %from_b = scf.if %is_in_b -> f32 {
          %element = memref.load %b[%down, %column] : memref<?x16xf32>
          scf.yield %element : f32
        } else {
          scf.yield %zero : f32
        }
        memref.store %from_a, %as[%y, %x] : !tile
        memref.store %from_b, %bs[%y, %x] : !tile
        gpu.barrier
        %next = scf.for %i = %c0 to %c8 step %c1 iter_args(%part = %sum) -> f32 {
          %p = memref.load %as[%y, %i] : !tile
          %q = memref.load %bs[%i, %x] : !tile
          %more = math.fma %p, %q, %part : f32
          scf.yield %more : f32
        }
        gpu.barrier
        scf.yield %next : f32
      }
      memref.store %total, %c[%y, %column] : memref<8x16xf32>
    }
    gpu.return
  }
}

// A[i][k] = i + k and B[k][j] = j + 1, so C[i][j] = (j + 1) K (2 i + K - 1) / 2.
func.func @main(%size: index) -> f32 {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0.0 : f32
  %a = memref.alloc(%size) : memref<8x?xf32>
  %b = memref.alloc(%size) : memref<?x16xf32>
  %c = memref.alloc() : memref<8x16xf32>
  affine.for %k = 0 to %size {
    affine.for %i = 0 to 8 {
      %n = arith.addi %i, %k : index
      %x = func.call @real(%n) : (index) -> f32
      affine.store %x, %a[%i, %k] : memref<8x?xf32>
    }
    affine.for %j = 1 to 17 {
      %x = func.call @real(%j) : (index) -> f32
      affine.store %x, %b[%k, %j - 1] : memref<?x16xf32>
    }
  }
  gpu.launch_func @tiles::@product blocks in (%c1, %c1, %c1) threads in (%c8, %c8, %c1)
      args(%a : memref<8x?xf32>, %b : memref<?x16xf32>, %c : memref<8x16xf32>)
  %error = affine.for %n = 0 to 128 iter_args(%most = %zero) -> f32 {
    %factor = affine.apply affine_map<(n)[k] -> ((n mod 16 + 1) * k)>(%n)[%size]
    %other = affine.apply affine_map<(n)[k] -> ((n floordiv 16) * 2 + k - 1)>(%n)[%size]
    %twice = arith.muli %factor, %other : index
    %whole = arith.shrsi %twice, %c1 : index
    %wanted = func.call @real(%whole) : (index) -> f32
    %found = affine.load %c[%n floordiv 16, %n mod 16] : memref<8x16xf32>
    %difference = arith.subf %found, %wanted : f32
    %distance = math.absf %difference : f32
    %larger = arith.maximumf %most, %distance : f32
    affine.yield %larger : f32
  }
  memref.dealloc %a : memref<8x?xf32>
  memref.dealloc %b : memref<?x16xf32>
  memref.dealloc %c : memref<8x16xf32>
  return %error : f32
}

func.func private @real(%n: index) -> f32 {
  %word = arith.index_cast %n : index to i32
  %x = arith.sitofp %word : i32 to f32
  return %x : f32
}

}
