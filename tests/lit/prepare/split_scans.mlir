// RUN: weft opt --verify-each --passes=guard,demote,split-scans %s | FileCheck %s --check-prefixes=CHECK,ORDERED
// RUN: weft opt --fp=fast --passes=guard,demote,split-scans %s | FileCheck %s --check-prefixes=CHECK,FAST
// RUN: weft opt --tiny-tiles %s | mlir-opt-22 --allow-unregistered-dialect -o /dev/null

// DEFINE: %{call} =
// DEFINE: %{same} = rm -rf %t.plain %t.usual %t.tiny && weft run %s %{call} -o %t.plain -O0 \
// DEFINE:   && weft run %s %{call} -o %t.usual --threads 2 && diff -r %t.plain %t.usual \
// DEFINE:   && weft run %s %{call} -o %t.tiny --threads 2 --tiny-tiles --specialize=none \
// DEFINE:   && diff -r %t.plain %t.tiny

// CHECK-LABEL: func.func private @exclusive_fast
// CHECK:      affine.for %piece
// CHECK:        %[[CARRIES:.*]] = memref.alloca() {{.*}} memref<65xi32>
// CHECK:        affine.for %block = 0 to 64
// CHECK-NEXT:     affine.for %k = 0 to 2064
// CHECK-NOT:        %Y
// CHECK:            affine.store {{.*}}, %[[CARRIES]][%block + 1]
// CHECK:        affine.for %block = 0 to 64
// CHECK:            affine.store {{.*}}, %Y
// CHECK:            affine.store {{.*}}, %[[CARRIES]][%block]
// REDEFINE: %{call} = -e exclusive 141001xi32=random 141001xi32=0 141001
// RUN: %{same}
// REDEFINE: %{call} = -e exclusive 0xi32=0 0xi32=0 0
// RUN: %{same}
func.func @exclusive(%X: memref<?xi32>, %Y: memref<?xi32>, %n: index) -> i32 {
  %seven = arith.constant 7 : i32
  %total = affine.for %k = 0 to %n iter_args(%s = %seven) -> i32 {
    %x = affine.load %X[%k] : memref<?xi32>
    affine.store %s, %Y[%k] : memref<?xi32>
    %next = arith.subi %s, %x : i32
    affine.yield %next : i32
  }
  return %total : i32
}

// CHECK-LABEL: func.func private @from_previous_fast
// CHECK: affine.for %piece
// REDEFINE: %{call} = -e from_previous 9001xi32=random
// RUN: %{same}
func.func @from_previous(%A: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %A, %c0 : memref<?xi32>
  affine.for %k = 1 to %n {
    %s = affine.load %A[%k - 1] : memref<?xi32>
    %x = affine.load %A[%k] : memref<?xi32>
    %next = arith.xori %s, %x : i32
    affine.store %next, %A[%k] : memref<?xi32>
  }
  return
}

// Rounding shows a sum's order, but not a maximum's.
// CHECK-LABEL: func.func private @float_sum_fast
// ORDERED-NOT: %piece
// FAST: affine.for %piece
// REDEFINE: %{call} = -e float_sum --fp=fast 9001xf32=1
// RUN: %{same}
func.func @float_sum(%A: memref<9001xf32>) {
  %zero = arith.constant 0.0 : f32
  affine.for %k = 0 to 9001 iter_args(%s = %zero) -> f32 {
    %x = affine.load %A[%k] : memref<9001xf32>
    %next = arith.addf %s, %x : f32
    affine.store %next, %A[%k] : memref<9001xf32>
    affine.yield %next : f32
  }
  return
}

// CHECK-LABEL: func.func private @records_fast
// CHECK: affine.for %piece
// REDEFINE: %{call} = -e records 2x5003xf32=random 2x5003xi64=0
// RUN: %{same}
func.func @records(%A: memref<2x5003xf32>, %B: memref<2x5003xi64>) {
  %lowest = arith.constant -9.0 : f32
  %zero = arith.constant 0 : i64
  affine.for %i = 0 to 2 {
    affine.for %k = 0 to 5003 iter_args(%m = %lowest, %s = %zero) -> (f32, i64) {
      %x = affine.load %A[%i, %k] : memref<2x5003xf32>
      %most = arith.maximumf %m, %x : f32
      %at = arith.index_cast %k : index to i64
      %sum = arith.addi %s, %at : i64
      affine.store %most, %A[%i, %k] : memref<2x5003xf32>
      affine.store %sum, %B[%i, %k] : memref<2x5003xi64>
      affine.yield %most, %sum : f32, i64
    }
  }
  return
}

// CHECK-LABEL: func.func private @not_associative_fast
// CHECK-NOT: %piece
func.func @not_associative(%A: memref<9001xi32>) {
  %one = arith.constant 1 : i32
  affine.for %k = 0 to 9001 iter_args(%s = %one) -> i32 {
    %x = affine.load %A[%k] : memref<9001xi32>
    %scaled = arith.muli %s, %x : i32
    %next = arith.addi %scaled, %x : i32
    affine.store %next, %A[%k] : memref<9001xi32>
    affine.yield %next : i32
  }
  return
}

// CHECK-LABEL: func.func private @feeds_itself_fast
// CHECK-NOT: %piece
func.func @feeds_itself(%A: memref<9001xi32>) {
  %one = arith.constant 1 : i32
  affine.for %k = 0 to 8000 iter_args(%s = %one) -> i32 {
    %x = affine.load %A[%k] : memref<9001xi32>
    %next = arith.addi %s, %x : i32
    affine.store %next, %A[%k + 99] : memref<9001xi32>
    affine.yield %next : i32
  }
  return
}

// CHECK-LABEL: func.func private @reads_its_store_fast
// CHECK-NOT: %piece
func.func @reads_its_store(%A: memref<9001xi32>) {
  %one = arith.constant 1 : i32
  affine.for %k = 0 to 9001 iter_args(%s = %one) -> i32 {
    affine.store %s, %A[%k] : memref<9001xi32>
    %x = affine.load %A[%k] : memref<9001xi32>
    %next = arith.addi %s, %x : i32
    affine.yield %next : i32
  }
  return
}

// CHECK-LABEL: func.func @overlapping
// REDEFINE: %{call} = -e overlapping 9001xi32=random 0
// RUN: %{same}
// REDEFINE: %{call} = -e overlapping 9001xi32=random 4
// RUN: %{same}
func.func @overlapping(%A: memref<9001xi32>, %shift: index) -> i32 {
  %n = arith.constant 8900 : index
  %bytes = memref.alloc() : memref<36004xi8>
  %c0 = arith.constant 0 : index
  %all = memref.view %bytes[%c0][] : memref<36004xi8> to memref<9001xi32>
  %X = memref.view %bytes[%c0][%n] : memref<36004xi8> to memref<?xi32>
  %Y = memref.view %bytes[%shift][%n] : memref<36004xi8> to memref<?xi32>
  memref.copy %A, %all : memref<9001xi32> to memref<9001xi32>
  %total = func.call @exclusive(%X, %Y, %n) : (memref<?xi32>, memref<?xi32>, index) -> i32
  memref.copy %all, %A : memref<9001xi32> to memref<9001xi32>
  memref.dealloc %bytes : memref<36004xi8>
  return %total : i32
}
