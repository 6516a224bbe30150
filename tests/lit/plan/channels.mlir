// RUN: weft explain --cpu x86-64-v3 --threads 1 %s -e grouped | FileCheck %s
// RUN: weft explain --cpu x86-64-v3 --threads 1 %s -e pooled | FileCheck %s

// Vectors run along the output's channels, however the nest hides them.
// CHECK-NOT: loop %c is vectorised
// CHECK:     loop %f is vectorised
// CHECK-NOT: loop %c is vectorised

func.func @grouped(%X: memref<100x128xf32>, %W: memref<16x64xf32>, %O: memref<100x64xf32>) {
  affine.for %i = 0 to 100 {
    affine.for %f = 0 to 64 {
      affine.for %c = 0 to 16 {
        %x = affine.load %X[%i, (%f floordiv 8) * 16 + %c] : memref<100x128xf32>
        %w = affine.load %W[%c, %f] : memref<16x64xf32>
        %old = affine.load %O[%i, %f] : memref<100x64xf32>
        %term = arith.mulf %x, %w : f32
        %new = arith.addf %old, %term : f32
        affine.store %new, %O[%i, %f] : memref<100x64xf32>
      }
    }
  }
  return
}

func.func @pooled(%X: memref<2x100x32xf32>, %W: memref<32x32xf32>, %O: memref<50x32xf32>) {
  %zero = arith.constant 0.0 : f32
  affine.for %i = 0 to 50 {
    affine.for %f = 0 to 32 {
      affine.for %p = 0 to 2 {
        affine.for %q = 0 to 2 {
          %sum = affine.for %c = 0 to 32 iter_args(%s = %zero) -> f32 {
            %x = affine.load %X[%p, 2 * %i + %q, %c] : memref<2x100x32xf32>
            %w = affine.load %W[%c, %f] : memref<32x32xf32>
            %term = arith.mulf %x, %w : f32
            %next = arith.addf %s, %term : f32
            affine.yield %next : f32
          }
          %old = affine.load %O[%i, %f] : memref<50x32xf32>
          %new = arith.maximumf %old, %sum : f32
          affine.store %new, %O[%i, %f] : memref<50x32xf32>
        }
      }
    }
  }
  return
}
