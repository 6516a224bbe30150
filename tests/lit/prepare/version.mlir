// RUN: weft explain %s -e rows --threads 1 | FileCheck %s
// RUN: weft explain %s -e known --threads 1 | FileCheck %s --check-prefix=KNOWN

// Only the version for many rows copies B.
// CHECK:     %B is packed
// CHECK:     with a few rows, another version runs:
// CHECK-NOT: %B is packed
// CHECK:     loop %j is vectorised
// CHECK-NOT: %B is packed
// CHECK:     with one row, another version runs:
// CHECK:     loop %j is vectorised
// CHECK-NOT: %B is packed
func.func @rows(%A: memref<?x?xf32>, %B: memref<?x?xf32>, %C: memref<?x?xf32>, %m: index,
                %n: index, %depth: index) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      affine.for %k = 0 to %depth {
        %a = affine.load %A[%i, %k] : memref<?x?xf32>
        %b = affine.load %B[%k, %j] : memref<?x?xf32>
        %old = affine.load %C[%i, %j] : memref<?x?xf32>
        %term = arith.mulf %a, %b : f32
        %new = arith.addf %old, %term : f32
        affine.store %new, %C[%i, %j] : memref<?x?xf32>
      }
    }
  }
  return
}

// KNOWN:     is vectorised
// KNOWN-NOT: with one row
func.func @known(%A: memref<?x?xf32>, %B: memref<?x?xf32>, %C: memref<?x?xf32>, %n: index) {
  %m = arith.constant 40 : index
  func.call @rows(%A, %B, %C, %m, %n, %n)
      : (memref<?x?xf32>, memref<?x?xf32>, memref<?x?xf32>, index, index, index) -> ()
  return
}

// RUN: weft explain %s -e columns --threads 1 | FileCheck %s --check-prefix=COLUMNS
// COLUMNS: loop %j is vectorised
// COLUMNS: with a few columns, another version runs:
// COLUMNS: loop %i is vectorised
// COLUMNS: with one column, another version runs:
func.func @columns(%A: memref<?x?xf32>, %m: index, %n: index) {
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %x = affine.load %A[%i, %j] : memref<?x?xf32>
      %y = math.exp %x : f32
      affine.store %y, %A[%i, %j] : memref<?x?xf32>
    }
  }
  return
}

// The loop along the columns need not be the innermost, nor the nest perfect.
// RUN: weft explain %s -e middle_axis --threads 1 | FileCheck %s --check-prefix=MIDDLE
// MIDDLE: with one column, another version runs:
// MIDDLE: loop %k is vectorised
func.func @middle_axis(%X: memref<?x?x?xi32>, %Y: memref<?x?xi32>, %m: index, %n: index, %w: index) {
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %w {
      %total = affine.for %k = 0 to %n iter_args(%sum = %zero) -> i32 {
        %x = affine.load %X[%i, %k, %j] : memref<?x?x?xi32>
        %next = arith.addi %sum, %x : i32
        affine.yield %next : i32
      }
      affine.store %total, %Y[%i, %j] : memref<?x?xi32>
    }
  }
  return
}
