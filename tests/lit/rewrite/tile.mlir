// RUN: weft opt --verify-each --passes=tile %s | FileCheck %s

// CHECK-LABEL: @two_levels
// CHECK:         affine.for %[[T:.*]] = 0 to 4 {
// CHECK-NEXT:      affine.for %[[P:.*]] = 0 to 8 {
// CHECK-NEXT:        affine.for %i = 0 to 8 {
// CHECK-NEXT:          affine.store %x, %A[%[[T]] * 64 + %[[P]] * 8 + %i]
func.func @two_levels(%A: memref<256xf32>, %x: f32) {
  affine.for %i = 0 to 256 {
    affine.store %x, %A[%i] : memref<256xf32>
  } {weft.tile = array<i64: 64, 8>}
  return
}

// CHECK-LABEL: @ragged
// CHECK:         affine.for %i_block = 0 to {{.*}}ceildiv 64
// CHECK-NEXT:      affine.for %i = 0 to min
func.func @ragged(%A: memref<?xf32>, %x: f32, %n: index) {
  affine.for %i = 0 to %n {
    affine.store %x, %A[%i] : memref<?xf32>
  } {weft.tile = array<i64: 64>}
  return
}

// CHECK-LABEL: @sizes_do_not_nest
// CHECK-NEXT:    affine.for %i = 0 to 256 {
func.func @sizes_do_not_nest(%A: memref<256xf32>, %x: f32) {
  affine.for %i = 0 to 256 {
    affine.store %x, %A[%i] : memref<256xf32>
  } {weft.tile = array<i64: 64, 7>}
  return
}
