// RUN: weft opt --verify-each --passes=unfold %s | FileCheck %s

// CHECK-LABEL: @flat
// CHECK:         affine.store %x, %A[%j_block, %j_block{{.*}}, %j]
func.func @flat(%A: memref<4x8x16xf32>, %x: f32) attributes {weft.in_bounds} {
  affine.for %j = 0 to 512 {
    affine.store %x, %A[%j floordiv 128, (%j floordiv 16) mod 8, %j mod 16] : memref<4x8x16xf32>
  }
  return
}

// CHECK-LABEL: @starts_elsewhere
// CHECK:         mod 16
func.func @starts_elsewhere(%A: memref<16xf32>, %x: f32) attributes {weft.in_bounds} {
  affine.for %j = 3 to 512 {
    affine.store %x, %A[%j mod 16] : memref<16xf32>
  }
  return
}
