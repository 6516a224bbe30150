// RUN: weft opt --verify-each --passes=slide %s | FileCheck %s

// CHECK-LABEL: @by_element
// CHECK:         %x0 = affine.load
// CHECK-NEXT:    %a0 = math.fma
// CHECK-NEXT:    %x1 = affine.load
// CHECK-NEXT:    %b0 = math.fma
// CHECK-NEXT:    %a1 = math.fma
// CHECK-NEXT:    %x2 = affine.load
// CHECK-NEXT:    %b1 = math.fma
func.func @by_element(%X: memref<3xf32>, %w0: f32, %w1: f32, %y: f32) -> (f32, f32) {
  %x2 = affine.load %X[2] {weft.slide = 0} : memref<3xf32>
  %x1 = affine.load %X[1] {weft.slide = 0} : memref<3xf32>
  %x0 = affine.load %X[0] {weft.slide = 0} : memref<3xf32>
  %b0 = math.fma %x1, %w0, %y : f32
  %b1 = math.fma %x2, %w1, %b0 : f32
  %a0 = math.fma %x0, %w0, %y : f32
  %a1 = math.fma %x1, %w1, %a0 : f32
  return %a1, %b1 : f32, f32
}

// CHECK-LABEL: @not_past_a_store
// CHECK:         %x1 = affine.load
// CHECK-NEXT:    affine.store
// CHECK-NEXT:    %x0 = affine.load
func.func @not_past_a_store(%X: memref<2xf32>, %y: f32) -> (f32, f32) {
  %x1 = affine.load %X[1] {weft.slide = 0} : memref<2xf32>
  affine.store %y, %X[0] : memref<2xf32>
  %x0 = affine.load %X[0] {weft.slide = 0} : memref<2xf32>
  return %x0, %x1 : f32, f32
}
