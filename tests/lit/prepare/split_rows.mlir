// RUN: weft opt %s -e normal --passes=split-rows --threads 2 --verify-each | FileCheck %s
// RUN: weft explain %s -e observed --tiny-tiles | FileCheck %s --check-prefix=DECLINED
// RUN: weft run %s -e normal 2000x2000xi32=random 2000xi32=random 2000xi32=random -o %t.plain -O0
// RUN: weft run %s -e normal 2000x2000xi32=random 2000xi32=random 2000xi32=random -o %t.fast --threads 2
// RUN: diff -r %t.plain %t.fast

!Matrix = memref<2000x2000xi32>
!Vector = memref<2000xi32>

// CHECK:      %[[P:.*]] = memref.alloca() {{.*}} : memref<16x2000xi32>
// CHECK-NEXT: affine.for %block = 0 to 16 {
// CHECK:          affine.store %{{.*}}, %[[P]][%block, %j]
// CHECK:        affine.for %i = affine_map<(d0) -> (d0 * 125)>(%block) to
// CHECK:            affine.store %new, %[[P]][%block, %j]
// CHECK:      } {weft.parallel}
// CHECK:          affine.store %{{.*}}, %y[%j]
func.func @normal(%A: !Matrix {llvm.noalias}, %t: !Vector {llvm.noalias}, %y: !Vector)
    attributes {weft.in_bounds} {
  affine.for %i = 0 to 2000 {
    affine.for %j = 0 to 2000 {
      %a = affine.load %A[%i, %j] : !Matrix
      %old = affine.load %t[%i] : !Vector
      %sum = arith.addi %old, %a : i32
      affine.store %sum, %t[%i] : !Vector
    }
    affine.for %j = 0 to 2000 {
      %a = affine.load %A[%i, %j] : !Matrix
      %weight = affine.load %t[%i] : !Vector
      %term = arith.muli %a, %weight : i32
      %old = affine.load %y[%j] : !Vector
      %new = arith.addi %old, %term : i32
      affine.store %new, %y[%j] : !Vector
    }
  }
  return
}

// Each row looks at the sums so far.
// DECLINED-NOT: sums of its own
func.func @observed(%A: !Matrix, %t: !Vector, %y: !Vector) {
  affine.for %i = 0 to 2000 {
    %so_far = affine.load %y[0] : !Vector
    affine.store %so_far, %t[%i] : !Vector
    affine.for %j = 0 to 2000 {
      %a = affine.load %A[%i, %j] : !Matrix
      %old = affine.load %y[%j] : !Vector
      %new = arith.addi %old, %a : i32
      affine.store %new, %y[%j] : !Vector
    }
  }
  return
}
