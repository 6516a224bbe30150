// RUN: weft opt --verify-each --passes=demote,forward %s | FileCheck %s

// CHECK-LABEL: @lives_where_it_is_bound
// CHECK-NOT:     memref.alloca
// CHECK:         affine.store %zero, %C[0]
// CHECK-NEXT:    affine.for %k = 0 to 64 {
// CHECK:           affine.store %next, %C[0]
func.func @lives_where_it_is_bound(%A: memref<64xf32> {llvm.noalias}, %C: memref<1xf32>, %zero: f32)
    attributes {weft.in_bounds} {
  %sum = affine.for %k = 0 to 64 iter_args(%s = %zero) -> f32 {
    %x = affine.load %A[%k] : memref<64xf32>
    %next = arith.addf %s, %x : f32
    affine.yield %next : f32
  }
  affine.store %sum, %C[0] : memref<1xf32>
  return
}

// The loop reads the array that the sum is bound for, so it must wait elsewhere.
// CHECK-LABEL: @needs_a_cell
// CHECK:         %[[CELL:.*]] = memref.alloca() : memref<f32>
// CHECK:         affine.for
// CHECK:           affine.store %next, %[[CELL]][]
func.func @needs_a_cell(%A: memref<64xf32>, %zero: f32) attributes {weft.in_bounds} {
  %sum = affine.for %k = 0 to 64 iter_args(%s = %zero) -> f32 {
    %x = affine.load %A[%k] : memref<64xf32>
    %next = arith.addf %s, %x : f32
    affine.yield %next : f32
  }
  affine.store %sum, %A[0] : memref<64xf32>
  return
}
