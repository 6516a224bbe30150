// RUN: weft opt --verify-each --passes=rewind %s | FileCheck %s

// CHECK-LABEL: @largest
// CHECK: affine.for %k = 0 to 64
func.func @largest(%X: memref<64xi32> {llvm.noalias}, %Y: memref<i32> {llvm.noalias})
    attributes {weft.in_bounds} {
  %first = affine.load %X[0] : memref<64xi32>
  affine.store %first, %Y[] : memref<i32>
  affine.for %k = 1 to 64 {
    %x = affine.load %X[%k] : memref<64xi32>
    %y = affine.load %Y[] : memref<i32>
    %next = arith.maxsi %y, %x : i32
    affine.store %next, %Y[] : memref<i32>
  }
  return
}

// It would count the first element twice.
// CHECK-LABEL: @total
// CHECK: affine.for %k = 1 to 64
func.func @total(%X: memref<64xi32> {llvm.noalias}, %Y: memref<i32> {llvm.noalias})
    attributes {weft.in_bounds} {
  %first = affine.load %X[0] : memref<64xi32>
  affine.store %first, %Y[] : memref<i32>
  affine.for %k = 1 to 64 {
    %x = affine.load %X[%k] : memref<64xi32>
    %y = affine.load %Y[] : memref<i32>
    %next = arith.addi %y, %x : i32
    affine.store %next, %Y[] : memref<i32>
  }
  return
}

// It would see an element that it never did.
// CHECK-LABEL: @largest_of_the_rest
// CHECK: affine.for %k = 1 to 64
func.func @largest_of_the_rest(%X: memref<64xi32> {llvm.noalias}, %Y: memref<i32> {llvm.noalias})
    attributes {weft.in_bounds} {
  %first = affine.load %X[1] : memref<64xi32>
  affine.store %first, %Y[] : memref<i32>
  affine.for %k = 1 to 64 {
    %x = affine.load %X[%k] : memref<64xi32>
    %y = affine.load %Y[] : memref<i32>
    %next = arith.maxsi %y, %x : i32
    affine.store %next, %Y[] : memref<i32>
  }
  return
}
