// RUN: weft opt %s -e substitute --tiny-tiles --passes=tile-solves --threads 1 --verify-each | FileCheck %s
// RUN: weft explain %s -e newest_first --tiny-tiles | FileCheck %s --check-prefix=DECLINED
// RUN: weft explain %s -e shortest_paths --tiny-tiles | FileCheck %s --check-prefix=DECLINED
// RUN: weft explain %s -e factor --threads 2 | FileCheck %s --check-prefix=FACTOR
// RUN: weft explain %s -e by_length --threads 2 | FileCheck %s --check-prefix=FACTOR
// DECLINED-NOT: tiled by the elements
// FACTOR-DAG: this nest is tiled by the elements that it writes, 48 x 48 at a time
// FACTOR-DAG: threads share the tiles of each wavefront
// FACTOR-DAG: loop %{{row|column}} is unrolled by {{[0-9]}} into the register tile

// DEFINE: %{call} =
// DEFINE: %{agree} = weft run %s %{call} -o %t.plain -O0 && \
// DEFINE:   weft run %s %{call} -o %t.fast --threads 2 && diff -r %t.plain %t.fast && \
// DEFINE:   weft run %s %{call} -o %t.fast --threads 2 --tiny-tiles && diff -r %t.plain %t.fast
// REDEFINE: %{call} = -e substitute 101x101xi32=random 101x101xi32=random
// RUN: %{agree}
// REDEFINE: %{call} = -e factor 101x101xi32=random
// RUN: %{agree}
// REDEFINE: %{call} = -e by_length 101x101xi32=random
// RUN: %{agree}
// REDEFINE: %{call} = -e cell_under_a_test 101x101xi32=random 101x101xi32=random 90
// RUN: %{agree}

!Matrix = memref<101x101xi32>
#at = affine_map<(i) -> (i)>

// The columns are independent, so their tiles are outermost.
// CHECK-LABEL: @substitute
// CHECK:         affine.for %[[J:.*]] = 0 to 26 {
// CHECK-NEXT:      affine.for %[[I:.*]] = 0 to 26 {
// CHECK:             affine.for %row = 0 to min
// CHECK-NEXT:          affine.for %column = 0 to min
// CHECK-NEXT:            affine.for %step = 0 to affine_map<(d0) -> (d0 * 4)>(%[[I]]) {
// CHECK:             affine.for %k = affine_map<(d0) -> (d0 * 4)>(%[[I]]) to
func.func @substitute(%L: !Matrix {llvm.noalias}, %X: !Matrix {llvm.noalias})
    attributes {weft.in_bounds} {
  affine.for %i = 0 to 101 {
    affine.for %j = 0 to 101 {
      affine.for %k = 0 to #at(%i) {
        %l = affine.load %L[%i, %k] : !Matrix
        %x = affine.load %X[%k, %j] : !Matrix
        %term = arith.muli %l, %x : i32
        %old = affine.load %X[%i, %j] : !Matrix
        %new = arith.subi %old, %term : i32
        affine.store %new, %X[%i, %j] : !Matrix
      }
      %sum = affine.load %X[%i, %j] : !Matrix
      %pivot = affine.load %L[%i, %i] : !Matrix
      %x = arith.xori %sum, %pivot : i32
      affine.store %x, %X[%i, %j] : !Matrix
    }
  }
  return
}

// Shaped like Cholesky's, in place, with its sum in a scalar.
func.func @factor(%A: !Matrix) {
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to 101 {
    affine.for %j = 0 to affine_map<(i) -> (i + 1)>(%i) {
      %sum = affine.for %k = 0 to #at(%j) iter_args(%partial = %zero) -> i32 {
        %a = affine.load %A[%i, %k] : !Matrix
        %b = affine.load %A[%j, %k] : !Matrix
        %term = arith.muli %a, %b : i32
        %next = arith.addi %partial, %term : i32
        affine.yield %next : i32
      }
      %a = affine.load %A[%i, %j] : !Matrix
      %pivot = affine.load %A[%j, %j] : !Matrix
      %rest = arith.subi %a, %sum : i32
      %l = arith.addi %rest, %pivot : i32
      affine.store %l, %A[%i, %j] : !Matrix
    }
  }
  return
}

// The best split of each interval, the shortest first.
func.func @by_length(%T: !Matrix) {
  %worst = arith.constant 1000000 : i32
  affine.for %length = 1 to 101 {
    affine.for %i = 0 to affine_map<(length) -> (101 - length)>(%length) {
      affine.store %worst, %T[%i, %i + %length] : !Matrix
      affine.for %k = 0 to #at(%length) {
        %left = affine.load %T[%i, %i + %k] : !Matrix
        %right = affine.load %T[%i + %k + 1, %i + %length] : !Matrix
        %both = arith.xori %left, %right : i32
        %old = affine.load %T[%i, %i + %length] : !Matrix
        %new = arith.addi %old, %both : i32
        affine.store %new, %T[%i, %i + %length] : !Matrix
      }
    }
  }
  return
}

// Values flow both up and down.
func.func @newest_first(%L: !Matrix, %X: !Matrix) {
  affine.for %i = 0 to 101 {
    affine.for %j = 0 to 101 {
      affine.for %k = 0 to #at(%i) {
        %x = affine.load %X[100 - %k, %j] : !Matrix
        %old = affine.load %X[%i, %j] : !Matrix
        %new = arith.subi %old, %x : i32
        affine.store %new, %X[%i, %j] : !Matrix
      }
    }
  }
  return
}

func.func @shortest_paths(%D: !Matrix) {
  affine.for %k = 0 to 101 {
    affine.for %i = 0 to 101 {
      affine.for %j = 0 to 101 {
        %a = affine.load %D[%i, %k] : !Matrix
        %b = affine.load %D[%k, %j] : !Matrix
        %through = arith.addi %a, %b : i32
        %old = affine.load %D[%i, %j] : !Matrix
        %new = arith.minsi %old, %through : i32
        affine.store %new, %D[%i, %j] : !Matrix
      }
    }
  }
  return
}

// The temporary carries a value along the row, so it is at no one place.
func.func @cell_under_a_test(%X: !Matrix, %L: !Matrix, %n: index) {
  affine.for %i = 0 to 101 {
    affine.for %j = 0 to 101 {
      affine.for %k = 0 to #at(%i) {
        %l = affine.load %L[%i, %k] : !Matrix
        %b = affine.load %X[%k, %j] : !Matrix
        %x = affine.load %X[%i, %j] : !Matrix
        %p = arith.muli %l, %b : i32
        %s = arith.subi %x, %p : i32
        affine.store %s, %X[%i, %j] : !Matrix
      }
    }
    affine.if affine_set<(i)[n] : (n - i >= 0)>(%i)[%n] {
      %c = memref.alloca() : memref<i32>
      affine.for %j = 0 to 101 {
        %x = affine.load %X[%i, %j] : !Matrix
        affine.if affine_set<(j) : (-j >= 0)>(%j) {
          affine.store %x, %c[] : memref<i32>
        }
        %y = affine.load %c[] : memref<i32>
        %s = arith.addi %x, %y : i32
        affine.store %s, %X[%i, %j] : !Matrix
      }
    }
  }
  return
}
