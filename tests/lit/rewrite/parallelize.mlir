// RUN: weft opt --verify-each --passes=parallelize %s | FileCheck %s
// RUN: weft opt --passes=parallelize %s | mlir-opt-22 --allow-unregistered-dialect -o /dev/null

// CHECK-LABEL: @rectangle
// CHECK-NEXT:    affine.parallel (%i, %j) = (0, 0) to (4, 8) {
// CHECK:         } {weft.threads}
func.func @rectangle(%A: memref<4x8xf32>, %x: f32) {
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 8 {
      affine.store %x, %A[%i, %j] : memref<4x8xf32>
    } {weft.parallel}
  } {weft.parallel}
  return
}

// CHECK-LABEL: @triangle
// CHECK-NEXT:    affine.parallel (%i) =
// CHECK-NEXT:      affine.for %j
func.func @triangle(%A: memref<8x8xf32>, %x: f32) {
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to affine_map<(i) -> (i)>(%i) {
      affine.store %x, %A[%i, %j] : memref<8x8xf32>
    } {weft.parallel}
  } {weft.parallel}
  return
}
