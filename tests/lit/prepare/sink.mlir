// RUN: weft opt --verify-each --passes=sink %s | FileCheck %s
// RUN: weft opt --verify-each --passes=sink,hoist %s | FileCheck %s --check-prefix=BACK

// CHECK-LABEL: @scale_rows
// CHECK:         affine.for %i
// CHECK-NEXT:      affine.for %j
// CHECK-NEXT:        affine.load %S[%i]
// BACK-LABEL:  @scale_rows
// BACK:          affine.for %i
// BACK-NEXT:       affine.load %S[%i]
// BACK-NEXT:       affine.for %j
func.func @scale_rows(%S: memref<8xf32> {llvm.noalias}, %A: memref<8x8xf32>) attributes {weft.in_bounds} {
  affine.for %i = 0 to 8 {
    %s = affine.load %S[%i] : memref<8xf32>
    affine.for %j = 0 to 8 {
      affine.store %s, %A[%i, %j] : memref<8x8xf32>
    }
  }
  return
}

// CHECK-LABEL: @pivot_is_overwritten
// CHECK:         affine.for %i
// CHECK-NEXT:      affine.load %A[%i, %i]
// CHECK-NEXT:      affine.for %j
func.func @pivot_is_overwritten(%A: memref<8x8xf32>) attributes {weft.in_bounds} {
  affine.for %i = 0 to 8 {
    %pivot = affine.load %A[%i, %i] : memref<8x8xf32>
    affine.for %j = 0 to 8 {
      %x = affine.load %A[%i, %j] : memref<8x8xf32>
      %y = arith.divf %x, %pivot : f32
      affine.store %y, %A[%i, %j] : memref<8x8xf32>
    }
  }
  return
}

// The multiplier is read back from its element, which the loop leaves alone.
// CHECK-LABEL: @eliminate
// CHECK:         affine.for %j
// CHECK-NEXT:      %[[L:.*]] = affine.load %A[%i, 0]
// CHECK-NEXT:      affine.store %[[L]], %A[%i, %j]
func.func @eliminate(%A: memref<8x8xf32>) attributes {weft.in_bounds} {
  affine.for %i = 0 to 8 {
    %a = affine.load %A[%i, 0] : memref<8x8xf32>
    %l = math.sqrt %a : f32
    affine.store %l, %A[%i, 0] : memref<8x8xf32>
    affine.for %j = 1 to 8 {
      affine.store %l, %A[%i, %j] : memref<8x8xf32>
    }
  }
  return
}

// %j will be the inner loop, where a root could not be hoisted again.
// CHECK-LABEL: @scale_columns
// CHECK:         math.sqrt
// CHECK-NEXT:    affine.store %{{.*}}, %[[CELL:.*]][]
// CHECK-NEXT:    affine.for %i
// CHECK-NEXT:      affine.load %[[CELL]][]
func.func @scale_columns(%S: memref<8xf32> {llvm.noalias}, %A: memref<8x8xf32>) attributes {weft.in_bounds} {
  affine.for %j = 0 to 8 {
    %square = affine.load %S[%j] : memref<8xf32>
    %root = math.sqrt %square : f32
    affine.for %i = 0 to 8 {
      affine.store %root, %A[%i, %j] : memref<8x8xf32>
    }
  }
  return
}
