// RUN: weft explain %s -e in_place | FileCheck %s
// RUN: weft explain %s -e slabs --threads 2 | grep 'threads share %r'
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

// A block of rows of any length could be more than memory holds, so long ones stay as written.
// RUN: weft opt %s -e long_rows --verify-each | FileCheck %s --check-prefix=LONG
// RUN: weft run %s -e long_rows 2 5 2x5xi32=1 5x5xi32=1 5xi32=0 | grep 'arg2:.* sum=50'
// RUN: weft run %s -e long_rows 200 5 200x5xi32=1 5x5xi32=1 5xi32=0 | grep 'arg2:.* sum=5000'
// RUN: weft run %s -e long_rows 2 5 2x5xi32=1 5x5xi32=1 20000xi32=0 | grep 'arg2:.* sum=50'
// LONG:      affine.if affine_set<()[s0] : (-s0 + 16384 >= 0)>()[%n] {
// LONG:        memref.alloca(%n) : memref<192x?xi32>
func.func @long_rows(%m: index, %n: index, %A: memref<?x?xi32>, %W: memref<?x?xi32>,
                     %S: memref<?xi32>) {
  %zero = arith.constant 0 : i32
  affine.for %q = 0 to %m {
    affine.for %p = 0 to %n {
      affine.store %zero, %S[%p] : memref<?xi32>
      affine.for %s = 0 to %n {
        %a = affine.load %A[%q, %s] : memref<?x?xi32>
        %w = affine.load %W[%s, %p] : memref<?x?xi32>
        %term = arith.muli %a, %w : i32
        %old = affine.load %S[%p] : memref<?xi32>
        %new = arith.addi %old, %term : i32
        affine.store %new, %S[%p] : memref<?xi32>
      }
    }
    affine.for %p = 0 to %n {
      %sum = affine.load %S[%p] : memref<?xi32>
      affine.store %sum, %A[%q, %p] : memref<?x?xi32>
    }
  }
  return
}

// Only the last iteration copies its row out, so the slabs have nothing between them.
func.func @slabs(%A: memref<64x64x64xi32>, %S: memref<64xi32>, %zero: i32) {
  affine.for %r = 0 to 64 {
    affine.for %q = 0 to 64 {
      affine.for %p = 0 to 64 {
        affine.store %zero, %S[%p] : memref<64xi32>
        affine.for %s = 0 to 64 {
          %a = affine.load %A[%r, %q, %s] : memref<64x64x64xi32>
          %old = affine.load %S[%p] : memref<64xi32>
          %new = arith.addi %old, %a : i32
          affine.store %new, %S[%p] : memref<64xi32>
        }
      }
      affine.for %p = 0 to 64 {
        %sum = affine.load %S[%p] : memref<64xi32>
        affine.store %sum, %A[%r, %q, %p] : memref<64x64x64xi32>
      }
    }
  }
  return
}
