// RUN: weft opt %s --cpu haswell --passes=dot-words | FileCheck %s
// RUN: weft compile %s --cpu haswell -o %t.s && FileCheck %s --check-prefix=HALVES < %t.s
// RUN: weft compile %s --cpu cascadelake -o %t.s && FileCheck %s --check-prefix=BYTES < %t.s
// HALVES: vpmaddwd {{.*}}ymm
// BYTES: vpdpbusd {{.*}}zmm

// CHECK-LABEL: @product
// CHECK:       memref.alloca() {{.*}} : memref<16x17xi32>
// CHECK:       memref.alloca() {{.*}} : memref<17x64xi32>
// CHECK:       affine.for %k = 0 to 17
// CHECK-NOT:   arith.muli
// CHECK:       "weft.dot_i16"
func.func @product(%A: memref<16x33xi8> {llvm.noalias}, %B: memref<33x64xi8> {llvm.noalias}, %C: memref<16x64xi32> {llvm.noalias}) attributes {weft.in_bounds} {
  affine.for %i = 0 to 16 {
    affine.for %j = 0 to 64 {
      affine.for %k = 0 to 33 {
        %a = affine.load %A[%i, %k] : memref<16x33xi8>
        %b = affine.load %B[%k, %j] : memref<33x64xi8>
        %c = affine.load %C[%i, %j] : memref<16x64xi32>
        %x = arith.extui %a : i8 to i32
        %y = arith.extsi %b : i8 to i32
        %p = arith.muli %x, %y : i32
        %s = arith.addi %c, %p : i32
        affine.store %s, %C[%i, %j] : memref<16x64xi32>
      }
    }
  }
  return
}

// Each element of B is used once, which does not repay a copy.
// CHECK-LABEL: @row
// CHECK-NOT:   weft.dot
func.func @row(%A: memref<33xi8> {llvm.noalias}, %B: memref<33x64xi8> {llvm.noalias}, %C: memref<64xi32> {llvm.noalias}) attributes {weft.in_bounds} {
  affine.for %j = 0 to 64 {
    affine.for %k = 0 to 33 {
      %a = affine.load %A[%k] : memref<33xi8>
      %b = affine.load %B[%k, %j] : memref<33x64xi8>
      %c = affine.load %C[%j] : memref<64xi32>
      %x = arith.extsi %a : i8 to i32
      %y = arith.extsi %b : i8 to i32
      %p = arith.muli %x, %y : i32
      %s = arith.addi %c, %p : i32
      affine.store %s, %C[%j] : memref<64xi32>
    }
  }
  return
}
