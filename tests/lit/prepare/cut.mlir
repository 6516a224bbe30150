// RUN: weft opt --verify-each --passes=cut %s | FileCheck %s

// CHECK-LABEL: @pivot
// CHECK:         affine.for %j = 0 to affine_map<(d0) -> (d0)>(%k) {
// CHECK:         affine.for %j{{.*}} = affine_map<(d0) -> (d0)>(%k) to affine_map<(d0) -> (d0 + 1)>(%k) {
// CHECK:         affine.for %j{{.*}} = affine_map<(d0) -> (d0 + 1)>(%k) to 64 {
func.func @pivot(%D: memref<64xi32>) attributes {weft.in_bounds} {
  affine.for %k = 0 to 64 {
    affine.for %j = 0 to 64 {
      %via = affine.load %D[%k] : memref<64xi32>
      %old = affine.load %D[%j] : memref<64xi32>
      %new = arith.addi %old, %via : i32
      affine.store %new, %D[%j] : memref<64xi32>
    }
  }
  return
}

// CHECK-LABEL: @border
// CHECK-NOT:     affine.if
// CHECK:         affine.for %j{{.*}} = 1 to 64 {
// CHECK-NOT:     affine.if
func.func @border(%D: memref<64xi32>, %x: i32) attributes {weft.in_bounds} {
  affine.for %j = 0 to 64 {
    affine.if affine_set<(j) : (j >= 1)>(%j) {
      affine.store %x, %D[%j] : memref<64xi32>
    }
  }
  return
}

// CHECK-LABEL: @every_other
// CHECK:         affine.for %j = 0 to 64 {
// CHECK-NEXT:      affine.if
func.func @every_other(%D: memref<64xi32>, %x: i32) attributes {weft.in_bounds} {
  affine.for %j = 0 to 64 {
    affine.if affine_set<(j) : (j mod 2 == 0)>(%j) {
      affine.store %x, %D[%j] : memref<64xi32>
    }
  }
  return
}
