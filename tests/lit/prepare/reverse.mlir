// RUN: weft opt --verify-each --passes=reverse %s | FileCheck %s

// CHECK-LABEL: @down
// CHECK:         affine.load %A[%i]
// CHECK:         affine.store %x, %B[%i + 1]
func.func @down(%A: memref<9xf32> {llvm.noalias}, %B: memref<10xf32> {llvm.noalias})
    attributes {weft.in_bounds} {
  affine.for %i = 2 to 9 {
    %x = affine.load %A[10 - %i] : memref<9xf32>
    affine.store %x, %B[11 - %i] : memref<10xf32>
  }
  return
}

// A shift in place needs its direction.
// CHECK-LABEL: @shift
// CHECK:         affine.load %A[-%i + 8]
func.func @shift(%A: memref<10xf32> {llvm.noalias}) attributes {weft.in_bounds} {
  affine.for %i = 0 to 9 {
    %x = affine.load %A[8 - %i] : memref<10xf32>
    affine.store %x, %A[9 - %i] : memref<10xf32>
  }
  return
}
