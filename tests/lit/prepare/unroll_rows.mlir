// RUN: weft opt --verify-each --passes=guard,demote,unroll-rows %s | FileCheck %s

// DEFINE: %{call} =
// DEFINE: %{same} = rm -rf %t.plain %t.usual %t.any && weft run %s %{call} -o %t.plain -O0 \
// DEFINE:   && weft run %s %{call} -o %t.usual --threads 2 && diff -r %t.plain %t.usual \
// DEFINE:   && weft run %s %{call} -o %t.any --specialize=none && diff -r %t.plain %t.any

// CHECK-LABEL: func.func private @short_rows_fast
// CHECK:     affine.for %r
// CHECK-NOT: affine.for
// CHECK:       affine.load %X[%r, 4]
// CHECK-NOT: affine.for
// CHECK:       affine.store {{.*}}, %X[%r, 4]
// REDEFINE: %{call} = -e short_rows 101x5xi32=random
// RUN: %{same}
func.func @short_rows(%X: memref<101x5xi32>) {
  %zero = arith.constant 0 : i32
  affine.for %r = 0 to 101 {
    %total = affine.for %k = 0 to 5 iter_args(%s = %zero) -> i32 {
      %x = affine.load %X[%r, %k] : memref<101x5xi32>
      %next = arith.addi %s, %x : i32
      affine.yield %next : i32
    }
    affine.for %k = 0 to 5 {
      %x = affine.load %X[%r, %k] : memref<101x5xi32>
      %rest = arith.subi %total, %x : i32
      affine.store %rest, %X[%r, %k] : memref<101x5xi32>
    }
  }
  return
}

// CHECK-LABEL: func.func private @long_rows_fast
// CHECK-COUNT-2: affine.for %k
func.func @long_rows(%X: memref<101x35xi32>) {
  %zero = arith.constant 0 : i32
  affine.for %r = 0 to 101 {
    %total = affine.for %k = 0 to 35 iter_args(%s = %zero) -> i32 {
      %x = affine.load %X[%r, %k] : memref<101x35xi32>
      %next = arith.addi %s, %x : i32
      affine.yield %next : i32
    }
    affine.for %k = 0 to 35 {
      %x = affine.load %X[%r, %k] : memref<101x35xi32>
      %rest = arith.subi %total, %x : i32
      affine.store %rest, %X[%r, %k] : memref<101x35xi32>
    }
  }
  return
}
