// Nests whose bounds depend on outer loops.
!T = f64
!Matrix = memref<?x?x!T>
#at = affine_map<(i) -> (i)>
#after = affine_map<(i) -> (i + 1)>

// The lower triangle of C += A transpose(A).
func.func @rank_k_update(%A: !Matrix, %C: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %N = memref.dim %A, %c0 : !Matrix
  %K = memref.dim %A, %c1 : !Matrix
  affine.for %i = 0 to %N {
    affine.for %j = 0 to #after(%i) {
      affine.for %k = 0 to %K {
        %a = affine.load %A[%i, %k] : !Matrix
        %b = affine.load %A[%j, %k] : !Matrix
        %old = affine.load %C[%i, %j] : !Matrix
        %product = arith.mulf %a, %b : !T
        %new = arith.addf %old, %product : !T
        affine.store %new, %C[%i, %j] : !Matrix
      }
    }
  }
  return
}

// ARGS:   A=(n, k), C=(n, n)
// EXPECT: C += np.tril(A @ A.T)
// CASE:   n=1, k=3
// CASE:   n=101, k=263

// B = U B in place, for an upper triangular U with ones on its diagonal.
func.func @triangular_product(%U: !Matrix, %B: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %M = memref.dim %B, %c0 : !Matrix
  %N = memref.dim %B, %c1 : !Matrix
  affine.for %i = 0 to %M {
    affine.for %j = 0 to %N {
      affine.for %k = #after(%i) to %M {
        %u = affine.load %U[%i, %k] : !Matrix
        %b = affine.load %B[%k, %j] : !Matrix
        %old = affine.load %B[%i, %j] : !Matrix
        %product = arith.mulf %u, %b : !T
        %new = arith.addf %old, %product : !T
        affine.store %new, %B[%i, %j] : !Matrix
      }
    }
  }
  return
}

// ARGS:   U=(m, m), B=(m, n)
// EXPECT: B = B + np.triu(U, 1) @ B
// CASE:   m=5, n=3
// CASE:   m=131, n=67

// Overwrites the lower triangle of a positive definite A with L, where A = L transpose(L).
func.func @cholesky(%A: !Matrix) {
  %c0 = arith.constant 0 : index
  %N = memref.dim %A, %c0 : !Matrix
  affine.for %j = 0 to %N {
    affine.for %i = #at(%j) to %N {
      affine.for %k = 0 to #at(%j) {
        %a = affine.load %A[%i, %k] : !Matrix
        %b = affine.load %A[%j, %k] : !Matrix
        %old = affine.load %A[%i, %j] : !Matrix
        %product = arith.mulf %a, %b : !T
        %new = arith.subf %old, %product : !T
        affine.store %new, %A[%i, %j] : !Matrix
      }
    }
    %square = affine.load %A[%j, %j] : !Matrix
    %pivot = math.sqrt %square : !T
    affine.store %pivot, %A[%j, %j] : !Matrix
    affine.for %i = #after(%j) to %N {
      %a = affine.load %A[%i, %j] : !Matrix
      %l = arith.divf %a, %pivot : !T
      affine.store %l, %A[%i, %j] : !Matrix
    }
  }
  return
}

// ARGS:   A=uniform((n, n)) + n * np.eye(n)
// EXPECT: A = np.linalg.cholesky(A) + np.triu(A, 1)
// CASE:   n=3
// CASE:   n=131

// Gaussian elimination without pivoting: A becomes U and, under the diagonal, L.
func.func @lu(%A: !Matrix) {
  %c0 = arith.constant 0 : index
  %N = memref.dim %A, %c0 : !Matrix
  affine.for %k = 0 to %N {
    affine.for %i = #after(%k) to %N {
      %a = affine.load %A[%i, %k] : !Matrix
      %pivot = affine.load %A[%k, %k] : !Matrix
      %l = arith.divf %a, %pivot : !T
      affine.store %l, %A[%i, %k] : !Matrix
      affine.for %j = #after(%k) to %N {
        %u = affine.load %A[%k, %j] : !Matrix
        %old = affine.load %A[%i, %j] : !Matrix
        %product = arith.mulf %l, %u : !T
        %new = arith.subf %old, %product : !T
        affine.store %new, %A[%i, %j] : !Matrix
      }
    }
  }
  return
}

// ARGS:   A=uniform((n, n)) + n * np.eye(n)
// EXPECT: for k in range(n):
// EXPECT:     A[k + 1 :, k] /= A[k, k]
// EXPECT:     A[k + 1 :, k + 1 :] -= np.outer(A[k + 1 :, k], A[k, k + 1 :])
// CASE:   n=3
// CASE:   n=131
