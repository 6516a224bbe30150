// RUN: weft opt --verify-each --passes=fuse %s | FileCheck %s
// RUN: weft opt --verify-each --passes=fuse,peel,tighten %s | FileCheck %s --check-prefix=PEELED

// CHECK-LABEL:  @clear_first
// CHECK-NEXT:     affine.for %j
// CHECK-NEXT:       affine.for %k
// CHECK-NEXT:         affine.if {{.*}}(%k)
// CHECK-NEXT:           affine.store %zero, %C[%j]
// PEELED-LABEL: @clear_first
// PEELED-NEXT:    affine.for %j
// PEELED-NEXT:      affine.store %zero, %C[%j]
// PEELED-NEXT:      affine.for %k
func.func @clear_first(%A: memref<8x8xf32> {llvm.noalias}, %C: memref<8xf32>, %zero: f32)
    attributes {weft.in_bounds} {
  affine.for %c = 0 to 8 {
    affine.store %zero, %C[%c] : memref<8xf32>
  } {weft.prologue = array<i64: 0>}
  affine.for %j = 0 to 8 {
    affine.for %k = 0 to 8 {
      %a = affine.load %A[%k, %j] : memref<8x8xf32>
      %c = affine.load %C[%j] : memref<8xf32>
      %s = arith.addf %c, %a : f32
      affine.store %s, %C[%j] : memref<8xf32>
    }
  }
  return
}

// A test that two iterations pass is not peeled, but becomes a bound.
// CHECK-LABEL:  @no_neighbour
// CHECK-NEXT:     affine.for %k = 0 to 8
// PEELED-LABEL: @no_neighbour
// PEELED-NEXT:    affine.for %k = 0 to 2 {
// PEELED-NEXT:      affine.store
func.func @no_neighbour(%C: memref<8xf32>, %zero: f32) attributes {weft.in_bounds} {
  affine.for %k = 0 to 8 {
    affine.if affine_set<(k) : (k <= 1)>(%k) {
      affine.store %zero, %C[0] : memref<8xf32>
    }
  } {weft.prologue = array<i64: 0>}
  return
}
