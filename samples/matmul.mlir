// C += A B, as three plain loops.
//   weft bench samples/matmul.mlir 1000x531xf32=random 531x777xf32=random 1000x777xf32=0
!T = f32
!Matrix = memref<?x?x!T>

func.func @matmul(%A: !Matrix, %B: !Matrix, %C: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %M = memref.dim %C, %c0 : !Matrix
  %N = memref.dim %C, %c1 : !Matrix
  %K = memref.dim %A, %c1 : !Matrix
  affine.for %i = 0 to %M {
    affine.for %j = 0 to %N {
      affine.for %k = 0 to %K {
        %a = affine.load %A[%i, %k] : !Matrix
        %b = affine.load %B[%k, %j] : !Matrix
        %old = affine.load %C[%i, %j] : !Matrix
        %product = arith.mulf %a, %b : !T
        %new = arith.addf %old, %product : !T
        affine.store %new, %C[%i, %j] : !Matrix
      }
    }
  }
  return
}

// ARGS:   A=(m, k), B=(k, n), C=(m, n)
// EXPECT: C += A @ B
// CASE:   m=0, n=5, k=3
// CASE:   m=3, n=5, k=0
// CASE:   m=1, n=1, k=1
// CASE:   m=1, n=129, k=65
// CASE:   m=65, n=1, k=129
// CASE:   m=7, n=17, k=9
// CASE:   m=48, n=64, k=32
// CASE:   m=193, n=257, k=521
// CASE:   m=13, n=4099, k=67
// CASE:   m=5, n=7, k=3, T="f64"
// CASE:   m=131, n=97, k=263, T="f64"
