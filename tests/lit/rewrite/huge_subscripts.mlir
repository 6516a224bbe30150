// RUN: weft opt --tiny-tiles --verify-each --passes=bypass,isolate,vectorize %s | FileCheck %s

// CHECK-LABEL: @far_columns
// CHECK-COUNT-2: vector.gather
func.func @far_columns(%A: memref<64x64xf32> {llvm.noalias}, %B: memref<64xf32> {llvm.noalias}) attributes {weft.in_bounds} {
  affine.for %i = 0 to 64 {
    %x = affine.load %A[%i, 0] : memref<64x64xf32>
    %y = affine.load %A[%i, 9223372036854775807] : memref<64x64xf32>
    %z = arith.addf %x, %y : f32
    affine.store %z, %B[%i] : memref<64xf32>
  } {weft.vectorize = 8}
  return
}

// CHECK-LABEL: @steep_condition
// CHECK-NOT:     vector<
func.func @steep_condition(%B: memref<64xf32> {llvm.noalias}, %x: f32) attributes {weft.in_bounds} {
  affine.for %i = 0 to 64 {
    affine.if affine_set<(i) : (i * 4611686018427387904 - 1 >= 0)>(%i) {
      affine.store %x, %B[%i] : memref<64xf32>
    }
  } {weft.vectorize = 8}
  return
}

// CHECK-LABEL: @long_step
// CHECK-NOT:     weft.bypass
func.func @long_step(%B: memref<?xf32> {llvm.noalias}, %x: vector<8xf32>, %n: index) attributes {weft.in_bounds} {
  affine.for %i = 0 to %n step 4611686018427387904 {
    affine.vector_store %x, %B[%i * 4] : memref<?xf32>, vector<8xf32>
  }
  return
}

// CHECK-LABEL: @long_head
// CHECK-NOT:     weft.isolate
func.func @long_head(%B: memref<?xf32> {llvm.noalias}, %x: f32, %n: index) attributes {weft.in_bounds} {
  affine.for %i = -4611686018427387904 to %n {
    affine.if affine_set<(i) : (i - 4611686018427387903 >= 0)>(%i) {
      affine.store %x, %B[%i] : memref<?xf32>
    }
  } {weft.vectorize = 8, weft.isolate = 8}
  return
}
