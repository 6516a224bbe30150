// RUN: weft opt --verify-each --cpu znver5 --passes=ahead,pack,unroll,forward,vectorize %s | FileCheck %s
// RUN: weft opt --passes=ahead %s | mlir-opt-22 -o /dev/null
!Matrix = memref<64x64xf32>

// The copy has no prefetch. The tile has one for each cache line, however many rows share it.
// CHECK-LABEL: @stays_in_the_tile
// CHECK-NOT:     affine.prefetch
// CHECK:         affine.vector_store {{.*}}%packed
// CHECK:         affine.prefetch %B[%{{.*}} + 64], read, locality<2>
// CHECK-NEXT:    affine.prefetch %B[%{{.*}} + 80], read, locality<2>
// CHECK-NOT:     affine.prefetch
func.func @stays_in_the_tile(%B: !Matrix {llvm.noalias}, %C: !Matrix {llvm.noalias})
    attributes {weft.in_bounds} {
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 64 {
      affine.for %k = 0 to 64 {
        %b = affine.load %B[%k, %j] {weft.ahead = array<i64: 0, 64>, weft.pack = 3} : !Matrix
        affine.store %b, %C[%i, %j] : !Matrix
      }
    } {weft.vectorize = 32}
  } {weft.unroll = 4}
  return
}

// CHECK-LABEL: @wrong_rank
// CHECK-NOT:     affine.prefetch
func.func @wrong_rank(%B: !Matrix) -> f32 {
  %b = affine.load %B[0, 0] {weft.ahead = array<i64: 64>} : !Matrix
  return %b : f32
}
