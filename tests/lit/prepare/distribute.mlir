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

// A symmetric matrix, of which half is stored, times another. Each row is scaled before later rows
// add to it, so the loop that scales moves ahead, and the two products part.
// CHECK-LABEL: @both_halves
// CHECK:         affine.for %i
// CHECK-NEXT:      affine.for %j
// CHECK-NEXT:        affine.for %k
// CHECK:               affine.store %{{.*}}, %D[%i, %j]
// CHECK:         affine.for %i
// CHECK:             affine.store %{{.*}}, %C[%i, %j]
// CHECK:         affine.for %i
// CHECK-NEXT:      affine.for %j
// CHECK-NEXT:        affine.for %k
// CHECK:               affine.store %{{.*}}, %C[%k, %j]
!Square = memref<8x8xi32>
func.func @both_halves(%A: !Square {llvm.noalias}, %B: !Square {llvm.noalias},
                       %C: !Square {llvm.noalias}, %D: !Square) attributes {weft.in_bounds} {
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to 8 {
      affine.for %k = 0 to affine_map<(i) -> (i)>(%i) {
        %a = affine.load %A[%i, %k] : !Square
        %own = affine.load %B[%i, %j] : !Square
        %other = affine.load %B[%k, %j] : !Square
        %up = arith.muli %a, %own : i32
        %down = arith.muli %a, %other : i32
        %c = affine.load %C[%k, %j] : !Square
        %new_c = arith.addi %c, %up : i32
        affine.store %new_c, %C[%k, %j] : !Square
        %d = affine.load %D[%i, %j] : !Square
        %new_d = arith.addi %d, %down : i32
        affine.store %new_d, %D[%i, %j] : !Square
      }
      %c = affine.load %C[%i, %j] : !Square
      %d = affine.load %D[%i, %j] : !Square
      %scaled = arith.muli %c, %d : i32
      affine.store %scaled, %C[%i, %j] : !Square
    }
  }
  return
}
