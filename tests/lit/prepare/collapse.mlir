// RUN: weft opt --verify-each --passes=collapse %s | FileCheck %s

// CHECK-LABEL: @whole_rows
// CHECK:         memref.collapse_shape
// CHECK:         affine.for %i_j = 0 to 300
func.func @whole_rows(%A: memref<100x3xf32>, %x: f32) attributes {weft.in_bounds} {
  affine.for %i = 0 to 100 {
    affine.for %j = 0 to 3 {
      affine.store %x, %A[%i, %j] : memref<100x3xf32>
    }
  }
  return
}

// CHECK-LABEL: @rows_with_gaps
// CHECK-NOT:     memref.collapse_shape
func.func @rows_with_gaps(%A: memref<100x4xf32>, %x: f32) attributes {weft.in_bounds} {
  affine.for %i = 0 to 100 {
    affine.for %j = 0 to 3 {
      affine.store %x, %A[%i, %j] : memref<100x4xf32>
    }
  }
  return
}
