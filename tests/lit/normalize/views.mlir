// RUN: weft opt --verify-each --passes=simplify,fold-views,delinearize %s | FileCheck %s
// RUN: not weft run %s -e past_the_view 8x16xf32=0 1 2>&1 | FileCheck %s --check-prefix=FAULT
// RUN: not weft run %s -e leading_dimension 22xf32=0 3 5 9 1 2>&1 | FileCheck %s --check-prefix=FAULT
// RUN: weft run %s -e leading_dimension 23xf32=0 3 5 9 1
// RUN: weft run %s -e leading_dimension 23xf32=0 --specialize=none -- -3 5 9 1
// FAULT: out of bounds
!Row = memref<8xf32, strided<[1], offset: ?>>

// CHECK-LABEL: @rows
// CHECK-NOT:   subview
// CHECK:       affine.store %x, %A[%i, %j + 2]
func.func @rows(%A: memref<8x16xf32>, %x: f32) {
  affine.for %i = 0 to 8 {
    %row = memref.subview %A[%i, 2] [1, 8] [1, 1] : memref<8x16xf32> to !Row
    affine.for %j = 0 to 8 {
      affine.store %x, %row[%j] : !Row
    }
  }
  return
}

// CHECK-LABEL: @past_the_view
// CHECK:       affine.store %x, %row[%j]
func.func @past_the_view(%A: memref<8x16xf32>, %x: f32) {
  affine.for %i = 0 to 8 {
    %row = memref.subview %A[%i, 2] [1, 8] [1, 1] : memref<8x16xf32> to !Row
    affine.for %j = 0 to 9 {
      affine.store %x, %row[%j] : !Row
    }
  }
  return
}

// CHECK-LABEL: func.func @leading_dimension(
// CHECK:       [[VIEW:%.*]] = memref.reinterpret_cast %A {{.*}} strides: [%lda, 1]
// CHECK:       scf.if
// CHECK:         affine.store %x, [[VIEW]][%i, %j]
func.func @leading_dimension(%A: memref<?xf32>, %m: index, %n: index, %lda: index, %x: f32) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      affine.store %x, %A[%i * symbol(%lda) + %j] : memref<?xf32>
    }
  }
  return
}

// CHECK-LABEL: @flat_stencil
// CHECK-NOT:   scf.if
// CHECK:       affine.load {{.*}}[%i - 1, %j + 1] : memref<9x10xf32
// CHECK:       affine.store {{.*}}[%i, %j]
func.func @flat_stencil(%A: memref<100xf32>) {
  affine.for %i = 1 to 9 {
    affine.for %j = 1 to 9 {
      %x = affine.load %A[%i * 10 + %j - 9] : memref<100xf32>
      affine.store %x, %A[%i * 10 + %j] : memref<100xf32>
    }
  }
  return
}

// CHECK-LABEL: @windows
// CHECK:       affine.load %A[%i * 2 + %k]
func.func @windows(%A: memref<17xf32>, %B: memref<8x3xf32>) {
  affine.for %i = 0 to 8 {
    affine.for %k = 0 to 3 {
      %x = affine.load %A[%i * 2 + %k] : memref<17xf32>
      affine.store %x, %B[%i, %k] : memref<8x3xf32>
    }
  }
  return
}
