// RUN: weft opt --verify-each --passes=cut %s | FileCheck %s
// RUN: weft explain %s -e both_pivots --threads 2 | grep 'threads share %i'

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

// The rows on each side of the pivot's are independent.
// CHECK-LABEL: @both_pivots
// CHECK:         affine.for %i = 0 to affine_map<(d0) -> (d0)>(%k) {
// CHECK:         affine.for %i = affine_map<(d0) -> (d0 + 1)>(%k) to 999 {
func.func @both_pivots(%D: memref<999x999xi32>) attributes {weft.in_bounds} {
  affine.for %k = 0 to 999 {
    affine.for %i = 0 to 999 {
      affine.for %j = 0 to 999 {
        %to = affine.load %D[%i, %k] : memref<999x999xi32>
        %from = affine.load %D[%k, %j] : memref<999x999xi32>
        %via = arith.addi %to, %from : i32
        affine.store %via, %D[%i, %j] : memref<999x999xi32>
      }
    }
  }
  return
}
