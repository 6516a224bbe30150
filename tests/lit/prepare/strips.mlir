// RUN: weft opt --verify-each --passes=guard,strips,shrink %s | FileCheck %s

// DEFINE: %{call} =
// DEFINE: %{same} = rm -rf %t.plain %t.usual %t.any && weft run %s %{call} -o %t.plain -O0 \
// DEFINE:   && weft run %s %{call} -o %t.usual --threads 2 && diff -r %t.plain %t.usual \
// DEFINE:   && weft run %s %{call} -o %t.any --specialize=none && diff -r %t.plain %t.any

!Matrix = memref<?x?xf32>

// CHECK-LABEL: func.func private @mirrored_rows_fast
// CHECK:      affine.for %r_block
// CHECK-NEXT:   %T = memref.alloca({{.*}} memref<4x?xf32>
// CHECK:          affine.store {{.*}}, %T[%r, %k]
// CHECK-NOT:  %r_block = 0
// CHECK:          affine.load %T[%r,
// REDEFINE: %{call} = -e mirrored_rows 131x259xf32=random 131x259xf32=0
// RUN: %{same}
func.func @mirrored_rows(%X: !Matrix, %Y: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.dim %X, %c0 : !Matrix
  %n = memref.dim %X, %c1 : !Matrix
  %T = memref.alloc(%m, %n) : !Matrix
  affine.for %r = 0 to %m {
    affine.for %k = 0 to %n {
      %x = affine.load %X[%r, %k] : !Matrix
      %square = arith.mulf %x, %x : f32
      affine.store %square, %T[%r, %k] : !Matrix
    }
  }
  affine.for %r = 0 to %m {
    affine.for %k = 0 to %n {
      %t = affine.load %T[%r, %n - 1 - %k] : !Matrix
      affine.store %t, %Y[%r, %k] : !Matrix
    }
  }
  memref.dealloc %T : !Matrix
  return
}

// CHECK-LABEL: func.func private @other_rows_fast
// CHECK-NOT: %r_block
// REDEFINE: %{call} = -e other_rows 131x259xf32=random 131x259xf32=0
// RUN: %{same}
func.func @other_rows(%X: !Matrix, %Y: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.dim %X, %c0 : !Matrix
  %n = memref.dim %X, %c1 : !Matrix
  %T = memref.alloc(%m, %n) : !Matrix
  affine.for %r = 0 to %m {
    affine.for %k = 0 to %n {
      %x = affine.load %X[%r, %k] : !Matrix
      %square = arith.mulf %x, %x : f32
      affine.store %square, %T[%r, %k] : !Matrix
    }
  }
  affine.for %r = 0 to %m {
    affine.for %k = 0 to %n {
      %t = affine.load %T[%m - 1 - %r, %k] : !Matrix
      affine.store %t, %Y[%r, %k] : !Matrix
    }
  }
  memref.dealloc %T : !Matrix
  return
}
