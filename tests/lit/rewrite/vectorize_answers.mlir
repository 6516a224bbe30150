// RUN: weft opt --verify-each --passes=isolate,vectorize %s -o %t.mlir
// RUN: weft run -O0 %t.mlir -e edge_of_one_lane =1 100 | FileCheck %s --check-prefix=EDGE
// RUN: weft run -O0 %t.mlir -e load_after_held_store =1 =7 =0 | FileCheck %s --check-prefix=HELD
// RUN: weft run -O0 %t.mlir -e padded =1 =0 3 | FileCheck %s --check-prefix=PADDED

// EDGE: 109
func.func @edge_of_one_lane(%A: memref<9xi32>, %start: i32) -> i32 {
  %sum = affine.for %j = 0 to 9 iter_args(%s = %start) -> i32 {
    %x = affine.load %A[%j] : memref<9xi32>
    %t = arith.addi %s, %x : i32
    affine.yield %t : i32
  } {weft.vectorize = array<i64: 4, 1>}
  return %sum : i32
}

// The stores wait for their last column, so the loads may not all go with their first.
// HELD: arg2: 64xi32 min=7 max=7
func.func @load_after_held_store(%A: memref<64x4xi32> {llvm.noalias},
    %B: memref<64xi32> {llvm.noalias},
    %C: memref<64xi32> {llvm.noalias}) {
  affine.for %i = 0 to 64 {
    %x = affine.load %B[%i] : memref<64xi32>
    affine.store %x, %A[%i, 0] : memref<64x4xi32>
    %a3 = affine.load %A[%i, 3] : memref<64x4xi32>
    %a2 = affine.load %A[%i, 2] : memref<64x4xi32>
    %a1 = affine.load %A[%i, 1] : memref<64x4xi32>
    affine.store %a3, %A[%i, 1] : memref<64x4xi32>
    affine.store %a1, %A[%i, 2] : memref<64x4xi32>
    affine.store %a2, %A[%i, 3] : memref<64x4xi32>
    %a0 = affine.load %A[%i, 0] : memref<64x4xi32>
    affine.store %a0, %C[%i] : memref<64xi32>
  } {weft.vectorize = 8}
  return
}

// The middle starts partway through a vector, so its edge needs a mask after all.
// PADDED: sum=42
func.func @padded(%A: memref<3x16xi32> {llvm.noalias},
    %Y: memref<16xi32> {llvm.noalias}, %p: index) {
  %W = memref.alloca() {weft.padded} : memref<3x16xi32>
  memref.copy %A, %W : memref<3x16xi32> to memref<3x16xi32>
  affine.for %j = 0 to 16 {
    %zero = arith.constant 0 : i32
    %sum = affine.for %k = 0 to 3 iter_args(%s = %zero) -> i32 {
      %w = affine.load %W[%k, %j] : memref<3x16xi32>
      %x = affine.if affine_set<(j, k)[p] : (j + k - p >= 0)>(%j, %k)[%p] -> i32 {
        affine.yield %w : i32
      } else {
        affine.yield %zero : i32
      }
      %t = arith.addi %s, %x : i32
      affine.yield %t : i32
    }
    affine.store %sum, %Y[%j] : memref<16xi32>
  } {weft.vectorize = array<i64: 8, 8>, weft.isolate = 8}
  return
}
