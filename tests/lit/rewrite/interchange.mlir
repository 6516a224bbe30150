// RUN: weft opt --verify-each --passes=interchange %s | FileCheck %s

// CHECK-LABEL: @triangle
// CHECK-NEXT:    affine.for %j = 0 to 7 {
// CHECK-NEXT:      affine.for %i = affine_map<(d0) -> (d0 + 1)>(%j) to 8 {
func.func @triangle(%A: memref<8x8xf32>, %x: f32) {
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to affine_map<(i) -> (i)>(%i) {
      affine.store %x, %A[%i, %j] : memref<8x8xf32>
    } {weft.order = 0}
  } {weft.order = 1}
  return
}

// CHECK-LABEL: @not_a_band
// CHECK-NEXT:    affine.for %i
func.func @not_a_band(%A: memref<8x8xf32>, %x: f32) {
  affine.for %i = 0 to 8 {
    affine.store %x, %A[%i, 0] : memref<8x8xf32>
    affine.for %j = 0 to 8 {
      affine.store %x, %A[%i, %j] : memref<8x8xf32>
    } {weft.order = 0}
  } {weft.order = 1}
  return
}

// What was planned for an order that cannot be had is dropped with it.
// CHECK-LABEL: @tangled
// CHECK:         affine.for %i = 0 to 8
// CHECK-NOT:     weft.vectorize
// CHECK:         return
func.func @tangled(%A: memref<8x8xf32>, %x: f32) {
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to affine_map<(i) -> (i mod 3)>(%i) {
      affine.store %x, %A[%j, %i] : memref<8x8xf32>
    } {weft.order = [0]}
  } {weft.order = [1], weft.vectorize = 8}
  return
}
