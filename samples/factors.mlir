// Products with operands that are stored in parts.
!T = f64
!Matrix = memref<?x?x!T>
!Tensor = memref<?x?x?x!T>

// A tensor times the Khatri-Rao product of two factors: the core of a CP decomposition.
func.func @khatri_rao(%X: !Tensor, %B: !Matrix, %C: !Matrix, %M: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %J = memref.dim %X, %c0 : !Tensor
  %I = memref.dim %X, %c1 : !Tensor
  %K = memref.dim %X, %c2 : !Tensor
  %R = memref.dim %M, %c1 : !Matrix
  affine.for %r = 0 to %R {
    affine.for %k = 0 to %K {
      affine.for %i = 0 to %I {
        affine.for %j = 0 to %J {
          %x = affine.load %X[%j, %i, %k] : !Tensor
          %b = affine.load %B[%j, %r] : !Matrix
          %c = affine.load %C[%k, %r] : !Matrix
          %part = arith.mulf %x, %b : !T
          %term = arith.mulf %part, %c : !T
          %old = affine.load %M[%i, %r] : !Matrix
          %new = arith.addf %old, %term : !T
          affine.store %new, %M[%i, %r] : !Matrix
        }
      }
    }
  }
  return
}

// ARGS:   X=(j, i, k), B=(j, r), C=(k, r), M=(i, r)
// EXPECT: M += np.einsum("jik,jr,kr->ir", X, B, C, optimize=True)
// CASE:   i=2, j=3, k=1, r=2
// CASE:   i=19, j=23, k=17, r=35

// Y += A X for a lower band matrix A, whose row i holds the elements of columns i - w + 1 to i.
func.func @banded_product(%A: !Matrix, %X: !Matrix, %Y: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %N = memref.dim %A, %c0 : !Matrix
  %W = memref.dim %A, %c1 : !Matrix
  %R = memref.dim %X, %c1 : !Matrix
  affine.for %i = 0 to %N {
    affine.for %r = 0 to %R {
      affine.for %k = max affine_map<(i)[w] -> (0, i - w + 1)>(%i)[%W] to affine_map<(i) -> (i + 1)>(%i) {
        %a = affine.load %A[%i, %k - %i + symbol(%W) - 1] : !Matrix
        %x = affine.load %X[%k, %r] : !Matrix
        %term = arith.mulf %a, %x : !T
        %old = affine.load %Y[%i, %r] : !Matrix
        %new = arith.addf %old, %term : !T
        affine.store %new, %Y[%i, %r] : !Matrix
      }
    }
  }
  return
}

// ARGS:   A=(n, w), X=(n, r), Y=(n, r)
// EXPECT: for d in range(min(w, n)):
// EXPECT:     Y[d:] += A[d:, w - 1 - d, None] * X[: n - d]
// CASE:   n=3, w=5, r=2
// CASE:   n=131, w=19, r=35
