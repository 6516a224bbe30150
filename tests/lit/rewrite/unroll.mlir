// RUN: weft opt --verify-each --passes=unroll,simplify %s | FileCheck %s

// CHECK-LABEL: @jams_and_finishes
// CHECK:         affine.for %i = 0 to 6 step 2 {
// CHECK-NEXT:      affine.for %k = 0 to 8 {
// CHECK-NEXT:        affine.store %x, %A[%i, %k]
// CHECK-NEXT:        affine.store %x, %A[%i + 1, %k]
// CHECK:         affine.for %k = 0 to 8 {
// CHECK-NEXT:      affine.store %x, %A[6, %k]
func.func @jams_and_finishes(%A: memref<7x8xf32>, %x: f32) {
  affine.for %i = 0 to 7 {
    affine.for %k = 0 to 8 {
      affine.store %x, %A[%i, %k] : memref<7x8xf32>
    }
  } {weft.unroll = 2}
  return
}

// Only the part of the range that both copies have is shared.
// CHECK-LABEL: @triangle
// CHECK:         affine.for %i
// CHECK:           affine.store %x, %A[%i, %k]
// CHECK-NEXT:      affine.store %x, %A[%i + 1, %k]
// CHECK-NEXT:    }
// CHECK:           affine.store %x, %A[%i + 1, %{{[ik]}}]
func.func @triangle(%A: memref<64x64xf32>, %x: f32) {
  affine.for %i = 0 to 64 {
    affine.for %k = 0 to affine_map<(i) -> (i)>(%i) {
      affine.store %x, %A[%i, %k] : memref<64x64xf32>
    }
  } {weft.unroll = 2}
  return
}

// CHECK-LABEL: @has_a_step
// CHECK-COUNT-1: affine.store
// CHECK-NOT:     affine.store
func.func @has_a_step(%A: memref<64xf32>, %x: f32) {
  affine.for %i = 0 to 64 step 3 {
    affine.store %x, %A[%i] : memref<64xf32>
  } {weft.unroll = 2}
  return
}
