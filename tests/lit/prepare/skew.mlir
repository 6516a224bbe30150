// RUN: weft opt --verify-each --cpu x86-64-v3 --passes=skew %s | FileCheck %s
// RUN: weft run %s -e wavefront 99x99xi32=random -o %t.fast
// RUN: weft run %s -e wavefront 99x99xi32=random -o %t.plain -O0
// RUN: cmp %t.fast/arg0.npy %t.plain/arg0.npy

// CHECK-LABEL: @wavefront
// CHECK:         affine.for %j = 1 to affine_map<(d0) -> (d0 * -2 + 15)>(%i) {
// CHECK:         affine.for %j = 15 to 98 {
// CHECK-NEXT:      affine.load %A[%i_block * 8 + %i + 1, %i * -2 + %j - 1]
// CHECK:         affine.for %j = affine_map<(d0) -> (d0 * -2 + 98)>(%i) to 98 {
func.func @wavefront(%A: memref<99x99xi32>) attributes {weft.in_bounds} {
  affine.for %i = 1 to 99 {
    affine.for %j = 1 to 98 {
      %left = affine.load %A[%i, %j - 1] : memref<99x99xi32>
      %above = affine.load %A[%i - 1, %j + 1] : memref<99x99xi32>
      %sum = arith.addi %left, %above : i32
      affine.store %sum, %A[%i, %j] : memref<99x99xi32>
    }
  }
  return
}

// CHECK-LABEL: @rows_are_free_already
// CHECK:         affine.for %j = 1 to 98 {
func.func @rows_are_free_already(%A: memref<99x99xi32>) attributes {weft.in_bounds} {
  affine.for %i = 1 to 99 {
    affine.for %j = 1 to 98 {
      %above = affine.load %A[%i - 1, %j + 1] : memref<99x99xi32>
      affine.store %above, %A[%i, %j] : memref<99x99xi32>
    }
  }
  return
}
