// RUN: weft opt --verify-each --passes=unflatten %s | FileCheck %s

// CHECK-LABEL: @three_axes
// CHECK:         affine.store %x, %A[%t_block_block, %t_block, %t, %k]
func.func @three_axes(%A: memref<4x8x16x2xf32>, %x: f32) attributes {weft.in_bounds} {
  affine.for %t = 0 to 512 {
    affine.for %k = 0 to 2 {
      affine.store %x, %A[(%t floordiv 16) floordiv 8, (%t floordiv 16) mod 8, %t mod 16, %k]
          : memref<4x8x16x2xf32>
    }
  }
  return
}

// Time that alternates between two rows is one axis.
// CHECK-LABEL: @alternating
// CHECK:         mod 2
func.func @alternating(%A: memref<2x16xf32>, %x: f32) attributes {weft.in_bounds} {
  affine.for %t = 0 to 512 {
    affine.for %k = 0 to 16 {
      affine.store %x, %A[%t mod 2, %k] : memref<2x16xf32>
    }
  }
  return
}
