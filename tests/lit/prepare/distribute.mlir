// RUN: weft opt --verify-each --passes=distribute %s | FileCheck %s

// CHECK-LABEL: @column_sums
// CHECK:         %[[T:.*]] = memref.alloca() : memref<8xf32>
// CHECK-NEXT:    affine.for %j
// CHECK-NEXT:      affine.store %zero, %[[T]][%j]
// CHECK:         affine.for %j
// CHECK-NEXT:      affine.for %k
// CHECK:         affine.for %j
// CHECK:           math.sqrt
func.func @column_sums(%A: memref<8x8xf32> {llvm.noalias}, %S: memref<8xf32>, %zero: f32)
    attributes {weft.in_bounds} {
  affine.for %j = 0 to 8 {
    %t = memref.alloca() : memref<f32>
    affine.store %zero, %t[] : memref<f32>
    affine.for %k = 0 to 8 {
      %x = affine.load %A[%k, %j] : memref<8x8xf32>
      %s = affine.load %t[] : memref<f32>
      %next = arith.addf %s, %x : f32
      affine.store %next, %t[] : memref<f32>
    }
    %sum = affine.load %t[] : memref<f32>
    %root = math.sqrt %sum : f32
    affine.store %root, %S[%j] : memref<8xf32>
  }
  return
}

// Each row starts from what the row before ended with.
// CHECK-LABEL: @dependence_runs_back
// CHECK:         affine.for %i
// CHECK-NOT:     affine.for %i
func.func @dependence_runs_back(%A: memref<8x8xf32> {llvm.noalias}, %S: memref<9xf32>)
    attributes {weft.in_bounds} {
  affine.for %i = 0 to 8 {
    %start = affine.load %S[%i] : memref<9xf32>
    affine.store %start, %S[%i + 1] : memref<9xf32>
    affine.for %k = 0 to 8 {
      %x = affine.load %A[%i, %k] : memref<8x8xf32>
      %s = affine.load %S[%i + 1] : memref<9xf32>
      %next = arith.addf %s, %x : f32
      affine.store %next, %S[%i + 1] : memref<9xf32>
    }
  }
  return
}
