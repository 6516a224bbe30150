// RUN: weft explain %s -e smooth --tiny-tiles | FileCheck %s
// RUN: weft explain %s -e in_place --tiny-tiles | FileCheck %s --check-prefix=DECLINED
// RUN: weft run %s -e smooth 99xi32=random 99xi32=random -o %t.fast --tiny-tiles --threads 2
// RUN: weft run %s -e smooth 99xi32=random 99xi32=random -o %t.plain -O0
// RUN: cmp %t.fast/arg0.npy %t.plain/arg0.npy
// RUN: cmp %t.fast/arg1.npy %t.plain/arg1.npy

// CHECK: loop %t is tiled: strips of 8 rows go through 2 steps at a time
func.func @smooth(%A: memref<99xi32>, %B: memref<99xi32>) {
  affine.for %t = 0 to 7 {
    affine.for %i = 1 to 98 {
      %left = affine.load %A[%i - 1] : memref<99xi32>
      %right = affine.load %A[%i + 1] : memref<99xi32>
      %sum = arith.addi %left, %right : i32
      affine.store %sum, %B[%i] : memref<99xi32>
    }
    affine.for %i = 2 to 97 {
      %left = affine.load %B[%i - 1] : memref<99xi32>
      %right = affine.load %B[%i + 1] : memref<99xi32>
      %sum = arith.subi %left, %right : i32
      affine.store %sum, %A[%i] : memref<99xi32>
    }
  }
  return
}

// DECLINED-NOT: strips
// DECLINED: loop %i is not vectorised
func.func @in_place(%A: memref<99xi32>) {
  affine.for %t = 0 to 7 {
    affine.for %i = 1 to 98 {
      %left = affine.load %A[%i - 1] : memref<99xi32>
      affine.store %left, %A[%i] : memref<99xi32>
    }
  }
  return
}
