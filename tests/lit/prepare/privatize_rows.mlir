// RUN: weft explain %s -e in_place | FileCheck %s
// RUN: weft opt %s -e reads_further --passes=privatize-rows | FileCheck %s --check-prefix=DECLINED
// RUN: weft run %s -e in_place 99x64xi32=random 64x64xi32=random 64xi32=0 -o %t.fast
// RUN: weft run %s -e in_place 99x64xi32=random 64x64xi32=random 64xi32=0 -o %t.plain -O0
// RUN: cmp %t.fast/arg0.npy %t.plain/arg0.npy
// RUN: cmp %t.fast/arg2.npy %t.plain/arg2.npy

// CHECK: loop %q is unrolled by {{[0-9]}} into the register tile
func.func @in_place(%A: memref<99x64xi32>, %W: memref<64x64xi32>, %S: memref<64xi32>) {
  %zero = arith.constant 0 : i32
  affine.for %q = 0 to 99 {
    affine.for %p = 0 to 64 {
      affine.store %zero, %S[%p] : memref<64xi32>
      affine.for %s = 0 to 64 {
        %a = affine.load %A[%q, %s] : memref<99x64xi32>
        %w = affine.load %W[%s, %p] : memref<64x64xi32>
        %term = arith.muli %a, %w : i32
        %old = affine.load %S[%p] : memref<64xi32>
        %new = arith.addi %old, %term : i32
        affine.store %new, %S[%p] : memref<64xi32>
      }
    }
    affine.for %p = 0 to 64 {
      %sum = affine.load %S[%p] : memref<64xi32>
      affine.store %sum, %A[%q, %p] : memref<99x64xi32>
    }
  }
  return
}

// DECLINED-NOT: memref.alloca
func.func @reads_further(%A: memref<99x64xi32> {llvm.noalias}, %S: memref<65xi32>, %x: i32)
    attributes {weft.in_bounds} {
  affine.for %q = 0 to 99 {
    affine.for %p = 0 to 64 {
      affine.store %x, %S[%p] : memref<65xi32>
      affine.for %s = 0 to 64 {
        affine.store %x, %A[%q, %s] : memref<99x64xi32>
      }
    }
    affine.for %p = 0 to 64 {
      %sum = affine.load %S[%p + 1] : memref<65xi32>
      affine.store %sum, %A[%q, %p] : memref<99x64xi32>
    }
  }
  return
}
