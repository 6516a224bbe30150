// RUN: weft opt --threads 2 --verify-each --passes=guard,demote,privatize,distribute,split-scans %s | FileCheck %s --check-prefixes=CHECK,ORDERED
// RUN: weft opt --threads 2 --fp=fast --passes=guard,demote,privatize,distribute,split-scans %s | FileCheck %s --check-prefixes=CHECK,FAST
// RUN: weft opt --threads 1 --passes=guard,demote,privatize,distribute,split-scans %s | FileCheck %s --check-prefix=ALONE
// RUN: weft opt --tiny-tiles %s | mlir-opt-22 --allow-unregistered-dialect -o /dev/null

// DEFINE: %{call} =
// DEFINE: %{same} = rm -rf %t.plain %t.usual %t.tiny && weft run %s %{call} -o %t.plain -O0 \
// DEFINE:   && weft run %s %{call} -o %t.usual --threads 2 && diff -r %t.plain %t.usual \
// DEFINE:   && weft run %s %{call} -o %t.tiny --threads 2 --tiny-tiles --specialize=none \
// DEFINE:   && diff -r %t.plain %t.tiny

// CHECK-LABEL: func.func private @exclusive_fast
// CHECK:      affine.for %piece
// CHECK:        %[[STARTS:.*]] = memref.alloca() {{.*}} memref<33xi32>
// CHECK:        affine.for %block = 0 to 32
// CHECK:          affine.for %k = 0 to 8192 iter_args
// CHECK-NOT:        %Y
// CHECK:          affine.store {{.*}}, %[[STARTS]][%block + 1]
// CHECK:        affine.for %block = 0 to 32
// CHECK-NEXT:     affine.load %[[STARTS]][%block]
// CHECK:            affine.store {{.*}}, %Y
// CHECK:          weft.scan
// ALONE-LABEL: func.func private @exclusive_fast
// ALONE-NOT:  %piece
// ALONE:      weft.scan
// REDEFINE: %{call} = -e exclusive 541001xi32=random 541001xi32=0 541001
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
// ORDERED-NOT: weft.scan
// FAST: affine.for %piece
// REDEFINE: %{call} = -e float_sum --fp=fast 300001xf32=1
// RUN: %{same}
func.func @float_sum(%A: memref<300001xf32>) {
  %zero = arith.constant 0.0 : f32
  affine.for %k = 0 to 300001 iter_args(%s = %zero) -> f32 {
    %x = affine.load %A[%k] : memref<300001xf32>
    %next = arith.addf %s, %x : f32
    affine.store %next, %A[%k] : memref<300001xf32>
    affine.yield %next : f32
  }
  return
}

// CHECK-LABEL: func.func private @records_fast
// CHECK: affine.for %piece
// REDEFINE: %{call} = -e records 2x150001xf32=random 2x150001xi64=0
// RUN: %{same}
func.func @records(%A: memref<2x150001xf32>, %B: memref<2x150001xi64>) {
  %lowest = arith.constant -9.0 : f32
  %zero = arith.constant 0 : i64
  affine.for %i = 0 to 2 {
    affine.for %k = 0 to 150001 iter_args(%m = %lowest, %s = %zero) -> (f32, i64) {
      %x = affine.load %A[%i, %k] : memref<2x150001xf32>
      %most = arith.maximumf %m, %x : f32
      %at = arith.index_cast %k : index to i64
      %sum = arith.addi %s, %at : i64
      affine.store %most, %A[%i, %k] : memref<2x150001xf32>
      affine.store %sum, %B[%i, %k] : memref<2x150001xi64>
      affine.yield %most, %sum : f32, i64
    }
  }
  return
}

// With any number of rows, there is a version in blocks for just one.
// CHECK-LABEL: func.func private @by_key_fast
// CHECK: affine.for %piece
// CHECK: else
// CHECK-NOT: %piece
// CHECK: weft.scan
// REDEFINE: %{call} = -e by_key 1x300007xi32=random 1x300007xi32=random 1x300007xi32=0
// RUN: %{same}
// REDEFINE: %{call} = -e by_key 3x37xi32=random 3x37xi32=random 3x37xi32=0
// RUN: %{same}
func.func @by_key(%X: memref<?x?xi32>, %K: memref<?x?xi32>, %Y: memref<?x?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %m = memref.dim %X, %c0 : memref<?x?xi32>
  %n = memref.dim %X, %c1 : memref<?x?xi32>
  affine.for %i = 0 to %m {
    affine.for %k = 0 to %n iter_args(%s = %one, %previous = %zero) -> (i32, i32) {
      %x = affine.load %X[%i, %k] : memref<?x?xi32>
      %bits = affine.load %K[%i, %k] : memref<?x?xi32>
      %key = arith.andi %bits, %one : i32
      %same = arith.cmpi eq, %key, %previous : i32
      %before = arith.select %same, %s, %zero : i32
      %after = arith.addi %before, %x : i32
      affine.store %after, %Y[%i, %k] : memref<?x?xi32>
      affine.yield %after, %key : i32, i32
    }
  }
  return
}

// CHECK-LABEL: func.func private @not_associative_fast
// CHECK-NOT: weft.scan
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
// CHECK-NOT: weft.scan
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
// CHECK-NOT: weft.scan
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
