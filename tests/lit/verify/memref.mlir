// A view's type may state only what follows from its source.
// RUN: not weft check %s 2>&1 | FileCheck %s --implicit-check-not=error:

memref.global @g : memref<4xf32>

func.func @f(%A: memref<8x8xf32>, %S: memref<4x4xf32, strided<[8, 1]>>, %i: index) {
  %row = memref.subview %A[%i, 0][1, 8][1, 1] : memref<8x8xf32> to memref<8xf32, strided<[1], offset: ?>>
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'memref.subview' cannot give memref<8xf32>
  %0 = memref.subview %A[%i, 0][1, 8][1, 1] : memref<8x8xf32> to memref<8xf32>
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'memref.subview' cannot give memref<4x4xf32>
  %1 = memref.subview %A[0, 0][4, 4][1, 1] : memref<8x8xf32> to memref<4x4xf32>
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'memref.cast' cannot cast
  %2 = memref.cast %A : memref<8x8xf32> to memref<?x9xf32>
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'memref.collapse_shape' cannot collapse dimensions that are not contiguous
  %3 = memref.collapse_shape %S [[0, 1]] : memref<4x4xf32, strided<[8, 1]>> into memref<16xf32>
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'memref.collapse_shape' needs dimension 0 of memref<65xf32> to be the product
  %4 = memref.collapse_shape %A [[0, 1]] : memref<8x8xf32> into memref<65xf32>
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'memref.transpose' cannot give
  %5 = memref.transpose %A (i, j) -> (j, i) : memref<8x8xf32> to memref<8x8xf32>
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'memref.alloc' has the wrong number of dynamic sizes: 0 instead of 1
  %6 = memref.alloc() : memref<?xf32>
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'memref.alloc' needs 'alignment' to be a power of two
  %7 = memref.alloc() {alignment = 3} : memref<4xf32>
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'memref.get_global' needs its result to be memref<4xf32>
  %8 = memref.get_global @g : memref<5xf32>
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'memref.copy' cannot copy
  memref.copy %A, %S : memref<8x8xf32> to memref<4x4xf32, strided<[8, 1]>>
  return
}
