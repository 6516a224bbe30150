// RUN: weft opt --verify-each --passes=free-early %s | FileCheck %s
// RUN: weft run %s -e layers 8xi32=3 | FileCheck %s --check-prefix=ANSWER
// ANSWER: sum=648

// CHECK-LABEL: @layers
// CHECK:         affine.store %{{.*}}, %second[%i]
// CHECK-NEXT:    }
// CHECK-NEXT:    memref.dealloc %first
// CHECK:         affine.store %{{.*}}, %X[%i]
// CHECK-NEXT:    }
// CHECK-NEXT:    memref.dealloc %second
func.func @layers(%X: memref<8xi32> {llvm.noalias}) attributes {weft.in_bounds} {
  %first = memref.alloc() : memref<8xi32>
  %second = memref.alloc() : memref<8xi32>
  affine.for %i = 0 to 8 {
    %x = affine.load %X[%i] : memref<8xi32>
    %square = arith.muli %x, %x : i32
    affine.store %square, %first[%i] : memref<8xi32>
  }
  affine.for %i = 0 to 8 {
    %x = affine.load %first[7 - %i] : memref<8xi32>
    %square = arith.muli %x, %x : i32
    affine.store %square, %second[%i] : memref<8xi32>
  }
  affine.for %i = 0 to 8 {
    %x = affine.load %second[7 - %i] : memref<8xi32>
    affine.store %x, %X[%i] : memref<8xi32>
  }
  return
}

// CHECK-LABEL: @returned
// CHECK-NOT:     memref.dealloc
func.func @returned(%x: i32) -> memref<8xi32> attributes {weft.in_bounds} {
  %result = memref.alloc() : memref<8xi32>
  affine.store %x, %result[0] : memref<8xi32>
  return %result : memref<8xi32>
}

// CHECK-LABEL: @used_after_a_branch
// CHECK-NOT:     memref.dealloc
func.func @used_after_a_branch(%x: i32) -> i32 attributes {weft.in_bounds} {
  %T = memref.alloc() : memref<8xi32>
  affine.store %x, %T[0] : memref<8xi32>
  cf.br ^next
^next:
  %y = affine.load %T[0] : memref<8xi32>
  return %y : i32
}
