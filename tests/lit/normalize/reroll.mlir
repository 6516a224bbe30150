// RUN: weft opt --verify-each --passes=raise %s | FileCheck %s

// CHECK-LABEL: @pairs(
// CHECK:         affine.store {{.*}}, %B[%i + 1]
// CHECK-NOT:     affine.store
// CHECK:         return
// RUN: weft run %s -e pairs 9xi32=3 9xi32=0 6 | grep sum=54
func.func @pairs(%A: memref<9xi32>, %B: memref<9xi32>, %n: index) {
  affine.for %i = 1 to %n step 2 {
    %a = affine.load %A[%i] : memref<9xi32>
    %x = arith.muli %a, %a : i32
    affine.store %x, %B[%i] : memref<9xi32>
    %b = affine.load %A[%i + 1] : memref<9xi32>
    %y = arith.muli %b, %b : i32
    affine.store %y, %B[%i + 1] : memref<9xi32>
  }
  return
}

// The second store is of what the first computed, not of the same for the next counter.
// CHECK-LABEL: @doubled(
// CHECK-COUNT-2: affine.store
// RUN: weft run %s -e doubled 4xindex=0 | grep sum=8
func.func @doubled(%B: memref<4xindex>) {
  affine.for %i = 0 to 4 step 2 {
    %x = arith.muli %i, %i : index
    affine.store %x, %B[%i] : memref<4xindex>
    affine.store %x, %B[%i + 1] : memref<4xindex>
  }
  return
}
