// A planned register tile becomes the ideal loop: two loads, six broadcasts and twelve FMAs, with no
// spill and no copy, whether the strides are known or not.
// RUN: weft compile %s -O0 --cpu haswell -o %t.s
// RUN: FileCheck %s < %t.s
// RUN: weft compile %s -O0 --cpu znver3 -D 'Matrix=memref<?x?xf32>' -o %t.s
// RUN: FileCheck %s < %t.s

!Matrix = memref<64x64xf32>
!Row = vector<16xf32>

// CHECK-LABEL: weft.tile:
// CHECK:      .p2align 5
// CHECK-NEXT: [[LOOP:.LBB[0-9_]+]]:
// CHECK-NEXT: vmovups {{.*}}), %ymm
// CHECK-NEXT: vmovups {{.*}}), %ymm
// CHECK-NOT:  {{mov|lea|rsp}}
// CHECK:      j{{[a-z]+}} [[LOOP]]
func.func @tile(%A: !Matrix {llvm.noalias}, %B: !Matrix {llvm.noalias}, %C: !Matrix {llvm.noalias}, %m: index, %n: index)
    attributes {weft.in_bounds} {
  %zero = arith.constant dense<0.0> : !Row
  affine.for %i = 0 to %m step 6 {
    affine.for %j = 0 to %n step 16 {
      %sum:6 = affine.for %k = 0 to %n
          iter_args(%c0 = %zero, %c1 = %zero, %c2 = %zero, %c3 = %zero, %c4 = %zero, %c5 = %zero)
          -> (!Row, !Row, !Row, !Row, !Row, !Row) {
        %b = affine.vector_load %B[%k, %j] : !Matrix, !Row
        %a0 = affine.load %A[%i + 0, %k] : !Matrix
        %v0 = vector.broadcast %a0 : f32 to !Row
        %s0 = math.fma %v0, %b, %c0 : !Row
        %a1 = affine.load %A[%i + 1, %k] : !Matrix
        %v1 = vector.broadcast %a1 : f32 to !Row
        %s1 = math.fma %v1, %b, %c1 : !Row
        %a2 = affine.load %A[%i + 2, %k] : !Matrix
        %v2 = vector.broadcast %a2 : f32 to !Row
        %s2 = math.fma %v2, %b, %c2 : !Row
        %a3 = affine.load %A[%i + 3, %k] : !Matrix
        %v3 = vector.broadcast %a3 : f32 to !Row
        %s3 = math.fma %v3, %b, %c3 : !Row
        %a4 = affine.load %A[%i + 4, %k] : !Matrix
        %v4 = vector.broadcast %a4 : f32 to !Row
        %s4 = math.fma %v4, %b, %c4 : !Row
        %a5 = affine.load %A[%i + 5, %k] : !Matrix
        %v5 = vector.broadcast %a5 : f32 to !Row
        %s5 = math.fma %v5, %b, %c5 : !Row
        affine.yield %s0, %s1, %s2, %s3, %s4, %s5 : !Row, !Row, !Row, !Row, !Row, !Row
      }
      affine.vector_store %sum#0, %C[%i + 0, %j] : !Matrix, !Row
      affine.vector_store %sum#1, %C[%i + 1, %j] : !Matrix, !Row
      affine.vector_store %sum#2, %C[%i + 2, %j] : !Matrix, !Row
      affine.vector_store %sum#3, %C[%i + 3, %j] : !Matrix, !Row
      affine.vector_store %sum#4, %C[%i + 4, %j] : !Matrix, !Row
      affine.vector_store %sum#5, %C[%i + 5, %j] : !Matrix, !Row
    }
  }
  return
}
