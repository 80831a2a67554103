// C = A B for 32 x K by K x 8 in f16, on two warps. K is a multiple of 8, and tiles are 32 deep, so
// the last copies are partial. The loop is plain: one buffer for each operand, and an open wait.
// `main` gives the largest error against a product on the host, and one element.
!tile_a = memref<32x40xf16, #gpu.address_space<workgroup>>
!tile_b = memref<32x8xf16, #gpu.address_space<workgroup>>
#copied_row = affine_map<(t) -> (t floordiv 2)>
#copied_column = affine_map<(t)[half] -> ((t mod 2) * 8 + half)>
#fragment_row = affine_map<(t) -> ((t floordiv 32) * 16 + t mod 16)>
#fragment_column = affine_map<(t)[k] -> (((t mod 32) floordiv 16) * 8 + k)>
#b_row = affine_map<(t)[k] -> (t mod 16 + k)>
#sum_row = affine_map<(t)[half] -> ((t floordiv 32) * 16 + (t mod 32) floordiv 4 + half)>
#sum_column = affine_map<(t) -> ((t mod 4) * 2)>
#left = affine_map<(k)[size] -> (size - k, 8)>

module attributes {gpu.container_module} {

gpu.module @product {
  gpu.func @tiles(%a: memref<32x?xf16>, %b: memref<?x8xf16>, %c: memref<32x8xf32>)
      workgroup(%as: !tile_a, %bs: !tile_b) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %c16 = arith.constant 16 : index
    %c32 = arith.constant 32 : index
    %zeros = arith.constant dense<0.0> : vector<2x2xf32>
    %size = memref.dim %a, %c1 : memref<32x?xf16>
    %t = gpu.thread_id x
    %row = affine.apply #copied_row(%t)
    %low = affine.apply #copied_column(%t)[%c0]
    %high = affine.apply #copied_column(%t)[%c16]
    %odd = arith.remui %low, %c16 : index
    %b_column = arith.shrui %odd, %c1 : index
    %a_row = affine.apply #fragment_row(%t)
    %sums = scf.for %k = %c0 to %size step %c32 iter_args(%sum = %zeros) -> vector<2x2xf32> {
      %k_low = arith.addi %k, %low : index
      %k_high = arith.addi %k, %high : index
      %k_row = arith.addi %k, %row : index
      %left_low = affine.min #left(%k_low)[%size]
      %left_high = affine.min #left(%k_high)[%size]
      %n_low = arith.maxsi %left_low, %c0 : index
      %n_high = arith.maxsi %left_high, %c0 : index
      %has_row = arith.cmpi slt, %k_row, %size : index
      %n_row = arith.select %has_row, %c4, %c0 : index
      %0 = nvgpu.device_async_copy %a[%row, %k_low], %as[%row, %low], 8, %n_low {bypassL1} : memref<32x?xf16> to !tile_a
      %1 = nvgpu.device_async_copy %a[%row, %k_high], %as[%row, %high], 8, %n_high {bypassL1} : memref<32x?xf16> to !tile_a
      %2 = nvgpu.device_async_copy %b[%k_row, %b_column], %bs[%row, %b_column], 4, %n_row : memref<?x8xf16> to !tile_b
      %group = nvgpu.device_async_create_group %0, %1, %2
      nvgpu.device_async_wait %group
      gpu.barrier
      %a_column0 = affine.apply #fragment_column(%t)[%c0]
      %b_row0 = affine.apply #b_row(%t)[%c0]
      %a0 = nvgpu.ldmatrix %as[%a_row, %a_column0] {numTiles = 4 : i32, transpose = false} : !tile_a -> vector<4x2xf16>
      %b0 = nvgpu.ldmatrix %bs[%b_row0, %c0] {numTiles = 2 : i32, transpose = true} : !tile_b -> vector<2x2xf16>
      %half = nvgpu.mma.sync(%a0, %b0, %sum) {mmaShape = [16, 8, 16]} : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>
      %a_column1 = affine.apply #fragment_column(%t)[%c16]
      %b_row1 = affine.apply #b_row(%t)[%c16]
      %a1 = nvgpu.ldmatrix %as[%a_row, %a_column1] {numTiles = 4 : i32, transpose = false} : !tile_a -> vector<4x2xf16>
      %b1 = nvgpu.ldmatrix %bs[%b_row1, %c0] {numTiles = 2 : i32, transpose = true} : !tile_b -> vector<2x2xf16>
      %whole = nvgpu.mma.sync(%a1, %b1, %half) {mmaShape = [16, 8, 16]} : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>
      gpu.barrier
      scf.yield %whole : vector<2x2xf32>
    }
    %upper_row = affine.apply #sum_row(%t)[%c0]
    %lower_row = affine.apply #sum_row(%t)[%c8]
    %column = affine.apply #sum_column(%t)
    %upper = vector.extract %sums[0] : vector<2xf32> from vector<2x2xf32>
    %lower = vector.extract %sums[1] : vector<2xf32> from vector<2x2xf32>
    vector.store %upper, %c[%upper_row, %column] : memref<32x8xf32>, vector<2xf32>
    vector.store %lower, %c[%lower_row, %column] : memref<32x8xf32>, vector<2xf32>
    gpu.return
  }
}

// A whole number from -5 to 5, so that all sums are exact.
func.func private @element(%i: index, %j: index) -> f16 {
  %n = affine.apply affine_map<(i, j) -> ((i * 7 + j * 3 + (i + 2 * j) floordiv 5) mod 11 - 5)>(%i, %j)
  %word = arith.index_cast %n : index to i32
  %x = arith.sitofp %word : i32 to f16
  return %x : f16
}

func.func @main(%size: index) -> (f32, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  %a = memref.alloc(%size) : memref<32x?xf16>
  %b = memref.alloc(%size) : memref<?x8xf16>
  %c = memref.alloc() : memref<32x8xf32>
  affine.for %k = 0 to %size {
    affine.for %i = 0 to 32 {
      %x = func.call @element(%i, %k) : (index, index) -> f16
      memref.store %x, %a[%i, %k] : memref<32x?xf16>
    }
    affine.for %j = 0 to 8 {
      %x = func.call @element(%k, %j) : (index, index) -> f16
      memref.store %x, %b[%k, %j] : memref<?x8xf16>
    }
  }
  gpu.launch_func @product::@tiles blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1)
      args(%a : memref<32x?xf16>, %b : memref<?x8xf16>, %c : memref<32x8xf32>)
  %error = affine.for %n = 0 to 256 iter_args(%most = %zero) -> f32 {
    %wanted = affine.for %k = 0 to %size iter_args(%sum = %zero) -> f32 {
      %x = affine.load %a[%n floordiv 8, %k] : memref<32x?xf16>
      %y = affine.load %b[%k, %n mod 8] : memref<?x8xf16>
      %p = arith.mulf %x, %y : f16
      %wide = arith.extf %p : f16 to f32
      %next = arith.addf %sum, %wide : f32
      affine.yield %next : f32
    }
    %found = affine.load %c[%n floordiv 8, %n mod 8] : memref<32x8xf32>
    %difference = arith.subf %found, %wanted : f32
    %distance = math.absf %difference : f32
    %larger = arith.maximumf %most, %distance : f32
    affine.yield %larger : f32
  }
  %one = memref.load %c[%c1, %c0] : memref<32x8xf32>
  memref.dealloc %a : memref<32x?xf16>
  memref.dealloc %b : memref<?x8xf16>
  memref.dealloc %c : memref<32x8xf32>
  return %error, %one : f32, f32
}

}
