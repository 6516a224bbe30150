// Chains of matrix-vector products, which need to read the matrix only once.
!T = f64
!Vector = memref<?x!T>
!Matrix = memref<?x?x!T>

// y += transpose(A) (A x)
func.func @normal_product(%A: !Matrix, %x: !Vector, %y: !Vector) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : !T
  %M = memref.dim %A, %c0 : !Matrix
  %N = memref.dim %A, %c1 : !Matrix
  %image = memref.alloc(%M) : !Vector
  affine.for %i = 0 to %M {
    affine.store %zero, %image[%i] : !Vector
    affine.for %j = 0 to %N {
      %a = affine.load %A[%i, %j] : !Matrix
      %b = affine.load %x[%j] : !Vector
      %old = affine.load %image[%i] : !Vector
      %product = arith.mulf %a, %b : !T
      %new = arith.addf %old, %product : !T
      affine.store %new, %image[%i] : !Vector
    }
  }
  affine.for %j = 0 to %N {
    affine.for %i = 0 to %M {
      %a = affine.load %A[%i, %j] : !Matrix
      %b = affine.load %image[%i] : !Vector
      %old = affine.load %y[%j] : !Vector
      %product = arith.mulf %a, %b : !T
      %new = arith.addf %old, %product : !T
      affine.store %new, %y[%j] : !Vector
    }
  }
  memref.dealloc %image : !Vector
  return
}

// ARGS:   A=(m, n), x=(n,), y=(n,)
// EXPECT: y += A.T @ (A @ x)
// CASE:   m=3, n=5
// CASE:   m=259, n=517

// u += A x and v += transpose(A) y
func.func @both_products(%A: !Matrix, %x: !Vector, %y: !Vector, %u: !Vector, %v: !Vector) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %M = memref.dim %A, %c0 : !Matrix
  %N = memref.dim %A, %c1 : !Matrix
  affine.for %i = 0 to %M {
    affine.for %j = 0 to %N {
      %a = affine.load %A[%i, %j] : !Matrix
      %b = affine.load %x[%j] : !Vector
      %old = affine.load %u[%i] : !Vector
      %product = arith.mulf %a, %b : !T
      %new = arith.addf %old, %product : !T
      affine.store %new, %u[%i] : !Vector
    }
  }
  affine.for %j = 0 to %N {
    affine.for %i = 0 to %M {
      %a = affine.load %A[%i, %j] : !Matrix
      %b = affine.load %y[%i] : !Vector
      %old = affine.load %v[%j] : !Vector
      %product = arith.mulf %a, %b : !T
      %new = arith.addf %old, %product : !T
      affine.store %new, %v[%j] : !Vector
    }
  }
  return
}

// ARGS:   A=(m, n), x=(n,), y=(m,), u=(m,), v=(n,)
// EXPECT: u += A @ x
// EXPECT: v += A.T @ y
// CASE:   m=5, n=3
// CASE:   m=517, n=259, T="f32"
