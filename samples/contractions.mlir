// Contractions that BLAS has no routine for, and a nest that only looks like one.
!T = f32
!Lengths = memref<?x?xi32>
!Matrix = memref<?x?x!T>
!Rank3 = memref<?x?x?x!T>
!Rank4 = memref<?x?x?x?x!T>

// The matrix product with min for + and + for *.
func.func @min_plus(%A: !Lengths, %B: !Lengths, %C: !Lengths) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %M = memref.dim %C, %c0 : !Lengths
  %N = memref.dim %C, %c1 : !Lengths
  %K = memref.dim %A, %c1 : !Lengths
  affine.for %i = 0 to %M {
    affine.for %j = 0 to %N {
      affine.for %k = 0 to %K {
        %a = affine.load %A[%i, %k] : !Lengths
        %b = affine.load %B[%k, %j] : !Lengths
        %old = affine.load %C[%i, %j] : !Lengths
        %path = arith.addi %a, %b : i32
        %new = arith.minsi %old, %path : i32
        affine.store %new, %C[%i, %j] : !Lengths
      }
    }
  }
  return
}

// ARGS:   A=integers(0, 9999, (m, k)), B=integers(0, 9999, (k, n)), C=integers(0, 9999, (m, n))
// EXPECT: for p in range(k):
// EXPECT:     np.minimum(C, A[:, p, None] + B[p], out=C)
// CASE:   m=3, n=5, k=7
// CASE:   m=67, n=83, k=530

// Floyd and Warshall's shortest paths. Step k reads what step k - 1 wrote, so k stays outermost.
func.func @shortest_paths(%D: !Lengths) {
  %c0 = arith.constant 0 : index
  %N = memref.dim %D, %c0 : !Lengths
  affine.for %k = 0 to %N {
    affine.for %i = 0 to %N {
      affine.for %j = 0 to %N {
        %a = affine.load %D[%i, %k] : !Lengths
        %b = affine.load %D[%k, %j] : !Lengths
        %old = affine.load %D[%i, %j] : !Lengths
        %path = arith.addi %a, %b : i32
        %new = arith.minsi %old, %path : i32
        affine.store %new, %D[%i, %j] : !Lengths
      }
    }
  }
  return
}

// ARGS:   D=integers(0, 9999, (n, n))
// EXPECT: for k in range(n):
// EXPECT:     np.minimum(D, D[:, k, None] + D[k], out=D)
// CASE:   n=5
// CASE:   n=131

// Z[a, b, c] += X[b, d, a] Y[d, c]: no axis is contiguous in both the output and X.
func.func @tensor_times_matrix(%X: !Rank3, %Y: !Matrix, %Z: !Rank3) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %A = memref.dim %Z, %c0 : !Rank3
  %B = memref.dim %Z, %c1 : !Rank3
  %C = memref.dim %Z, %c2 : !Rank3
  %D = memref.dim %Y, %c0 : !Matrix
  affine.for %a = 0 to %A {
    affine.for %b = 0 to %B {
      affine.for %c = 0 to %C {
        affine.for %d = 0 to %D {
          %x = affine.load %X[%b, %d, %a] : !Rank3
          %y = affine.load %Y[%d, %c] : !Matrix
          %old = affine.load %Z[%a, %b, %c] : !Rank3
          %product = arith.mulf %x, %y : !T
          %new = arith.addf %old, %product : !T
          affine.store %new, %Z[%a, %b, %c] : !Rank3
        }
      }
    }
  }
  return
}

// ARGS:   X=(b, d, a), Y=(d, c), Z=(a, b, c)
// EXPECT: Z += np.einsum("bda,dc->abc", X, Y, optimize=True)
// CASE:   a=19, b=7, c=35, d=67

// Z[a, b, c, d] += X[a, e, b, f] Y[d, f, c, e]
func.func @tensor_product(%X: !Rank4, %Y: !Rank4, %Z: !Rank4) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %A = memref.dim %Z, %c0 : !Rank4
  %B = memref.dim %Z, %c1 : !Rank4
  %C = memref.dim %Z, %c2 : !Rank4
  %D = memref.dim %Z, %c3 : !Rank4
  %E = memref.dim %X, %c1 : !Rank4
  %F = memref.dim %X, %c3 : !Rank4
  affine.for %a = 0 to %A {
    affine.for %b = 0 to %B {
      affine.for %c = 0 to %C {
        affine.for %d = 0 to %D {
          affine.for %e = 0 to %E {
            affine.for %f = 0 to %F {
              %x = affine.load %X[%a, %e, %b, %f] : !Rank4
              %y = affine.load %Y[%d, %f, %c, %e] : !Rank4
              %old = affine.load %Z[%a, %b, %c, %d] : !Rank4
              %product = arith.mulf %x, %y : !T
              %new = arith.addf %old, %product : !T
              affine.store %new, %Z[%a, %b, %c, %d] : !Rank4
            }
          }
        }
      }
    }
  }
  return
}

// ARGS:   X=(a, e, b, f), Y=(d, f, c, e), Z=(a, b, c, d)
// EXPECT: Z += np.einsum("aebf,dfce->abcd", X, Y, optimize=True)
// CASE:   a=5, b=7, c=9, d=19, e=11, f=13
