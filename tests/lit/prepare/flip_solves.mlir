// RUN: weft opt --verify-each --passes=coalesce,forward,flip-solves %s | FileCheck %s

// CHECK-LABEL: @solve
// CHECK-NOT:     memref.alloca
// CHECK:         affine.for %k = 0 to 32 {
// CHECK:           arith.divf
// CHECK:           affine.for %j = affine_map<(d0) -> (d0 + 1)>(%k) to 32 {
// CHECK:             affine.load %U[%k, %j]
func.func @solve(%U: memref<32x32xf32> {llvm.noalias}, %X: memref<32xf32>) attributes {weft.in_bounds} {
  affine.for %j = 0 to 32 {
    %w = memref.alloca() : memref<f32>
    %start = affine.load %X[%j] : memref<32xf32>
    affine.store %start, %w[] : memref<f32>
    affine.for %k = 0 to affine_map<(j) -> (j)>(%j) {
      %x = affine.load %X[%k] : memref<32xf32>
      %u = affine.load %U[%k, %j] : memref<32x32xf32>
      %p = arith.mulf %x, %u : f32
      %old = affine.load %w[] : memref<f32>
      %new = arith.subf %old, %p : f32
      affine.store %new, %w[] : memref<f32>
    }
    %sum = affine.load %w[] : memref<f32>
    %pivot = affine.load %U[%j, %j] : memref<32x32xf32>
    %result = arith.divf %sum, %pivot : f32
    affine.store %result, %X[%j] : memref<32xf32>
  }
  return
}

// The first step of a row needs the row before it to be finished. And the temporary stays, since
// the element that it is bound for is read on the way.
// CHECK-LABEL: @newest_first
// CHECK:         affine.for %j = 0 to 32 {
// CHECK-NEXT:      affine.for %k = 0 to
// CHECK:         memref.alloca
func.func @newest_first(%U: memref<32x32xf32> {llvm.noalias}, %X: memref<32xf32>) attributes {weft.in_bounds} {
  affine.for %j = 0 to 32 {
    affine.for %k = 0 to affine_map<(j) -> (j)>(%j) {
      %x = affine.load %X[%j - %k - 1] : memref<32xf32>
      %u = affine.load %U[%k, %j] : memref<32x32xf32>
      %p = arith.mulf %x, %u : f32
      %old = affine.load %X[%j] : memref<32xf32>
      %new = arith.subf %old, %p : f32
      affine.store %new, %X[%j] : memref<32xf32>
    }
    %sum = affine.load %X[%j] : memref<32xf32>
    %root = math.sqrt %sum : f32
    affine.store %root, %X[%j] : memref<32xf32>
  }
  affine.for %j = 0 to 32 {
    %w = memref.alloca() : memref<f32>
    %start = affine.load %U[0, %j] : memref<32x32xf32>
    affine.store %start, %w[] : memref<f32>
    affine.for %k = 0 to 32 {
      %x = affine.load %X[%k] : memref<32xf32>
      %old = affine.load %w[] : memref<f32>
      %new = arith.subf %old, %x : f32
      affine.store %new, %w[] : memref<f32>
    }
    %sum = affine.load %w[] : memref<f32>
    affine.store %sum, %X[%j] : memref<32xf32>
  }
  return
}
