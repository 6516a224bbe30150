// Other spellings of a matrix product: transposed operands, other loop orders, batches, linalg, and
// a layer whose first and last loops join the product's register tile.
!T = f32
!Vector = memref<?x!T>
!Matrix = memref<?x?x!T>
!Batch = memref<?x?x?x!T>

// C = A transpose(B), with the sum in a loop-carried value.
func.func @matmul_nt(%A: !Matrix, %B: !Matrix, %C: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : !T
  %M = memref.dim %C, %c0 : !Matrix
  %N = memref.dim %C, %c1 : !Matrix
  %K = memref.dim %A, %c1 : !Matrix
  affine.for %i = 0 to %M {
    affine.for %j = 0 to %N {
      %dot = affine.for %k = 0 to %K iter_args(%sum = %zero) -> !T {
        %a = affine.load %A[%i, %k] : !Matrix
        %b = affine.load %B[%j, %k] : !Matrix
        %product = arith.mulf %a, %b : !T
        %next = arith.addf %sum, %product : !T
        affine.yield %next : !T
      }
      affine.store %dot, %C[%i, %j] : !Matrix
    }
  }
  return
}

// ARGS:   A=(m, k), B=(n, k), C=(m, n)
// EXPECT: C = A @ B.T
// CASE:   m=3, n=5, k=0
// CASE:   m=1, n=67, k=259
// CASE:   m=101, n=83, k=530

// C += transpose(A) B, as a sum of outer products.
func.func @matmul_tn(%A: !Matrix, %B: !Matrix, %C: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %M = memref.dim %C, %c0 : !Matrix
  %N = memref.dim %C, %c1 : !Matrix
  %K = memref.dim %A, %c0 : !Matrix
  affine.for %k = 0 to %K {
    affine.for %i = 0 to %M {
      affine.for %j = 0 to %N {
        %a = affine.load %A[%k, %i] : !Matrix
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

// ARGS:   A=(k, m), B=(k, n), C=(m, n)
// EXPECT: C += A.T @ B
// CASE:   m=7, n=9, k=5
// CASE:   m=101, n=83, k=530

// C += transpose(A) transpose(B), column by column.
func.func @matmul_tt(%A: !Matrix, %B: !Matrix, %C: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %M = memref.dim %C, %c0 : !Matrix
  %N = memref.dim %C, %c1 : !Matrix
  %K = memref.dim %A, %c0 : !Matrix
  affine.for %j = 0 to %N {
    affine.for %k = 0 to %K {
      affine.for %i = 0 to %M {
        %a = affine.load %A[%k, %i] : !Matrix
        %b = affine.load %B[%j, %k] : !Matrix
        %old = affine.load %C[%i, %j] : !Matrix
        %product = arith.mulf %a, %b : !T
        %new = arith.addf %old, %product : !T
        affine.store %new, %C[%i, %j] : !Matrix
      }
    }
  }
  return
}

// ARGS:   A=(k, m), B=(n, k), C=(m, n)
// EXPECT: C += A.T @ B.T
// CASE:   m=33, n=3, k=17
// CASE:   m=101, n=83, k=270

func.func @batch_matmul(%A: !Batch, %B: !Batch, %C: !Batch) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %P = memref.dim %C, %c0 : !Batch
  %M = memref.dim %C, %c1 : !Batch
  %N = memref.dim %C, %c2 : !Batch
  %K = memref.dim %A, %c2 : !Batch
  affine.for %p = 0 to %P {
    affine.for %i = 0 to %M {
      affine.for %k = 0 to %K {
        affine.for %j = 0 to %N {
          %a = affine.load %A[%p, %i, %k] : !Batch
          %b = affine.load %B[%p, %k, %j] : !Batch
          %old = affine.load %C[%p, %i, %j] : !Batch
          %product = arith.mulf %a, %b : !T
          %new = arith.addf %old, %product : !T
          affine.store %new, %C[%p, %i, %j] : !Batch
        }
      }
    }
  }
  return
}

// ARGS:   A=(p, m, k), B=(p, k, n), C=(p, m, n)
// EXPECT: C += A @ B
// CASE:   p=37, m=3, n=3, k=3
// CASE:   p=5, m=49, n=65, k=63

func.func @matmul_linalg(%A: !Matrix, %B: !Matrix, %C: !Matrix) {
  %zero = arith.constant 0.0 : !T
  linalg.fill ins(%zero : !T) outs(%C : !Matrix)
  linalg.matmul ins(%A, %B : !Matrix, !Matrix) outs(%C : !Matrix)
  return
}

// ARGS:   A=(m, k), B=(k, n), C=(m, n)
// EXPECT: C = A @ B
// CASE:   m=50, n=67, k=600

// Y = max(X W + bias, 0), one nest for each step.
func.func @dense_relu(%X: !Matrix, %W: !Matrix, %bias: !Vector, %Y: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : !T
  %M = memref.dim %Y, %c0 : !Matrix
  %N = memref.dim %Y, %c1 : !Matrix
  %K = memref.dim %X, %c1 : !Matrix
  affine.for %i = 0 to %M {
    affine.for %j = 0 to %N {
      affine.store %zero, %Y[%i, %j] : !Matrix
    }
  }
  affine.for %i = 0 to %M {
    affine.for %j = 0 to %N {
      affine.for %k = 0 to %K {
        %x = affine.load %X[%i, %k] : !Matrix
        %w = affine.load %W[%k, %j] : !Matrix
        %old = affine.load %Y[%i, %j] : !Matrix
        %product = arith.mulf %x, %w : !T
        %new = arith.addf %old, %product : !T
        affine.store %new, %Y[%i, %j] : !Matrix
      }
    }
  }
  affine.for %i = 0 to %M {
    affine.for %j = 0 to %N {
      %y = affine.load %Y[%i, %j] : !Matrix
      %b = affine.load %bias[%j] : !Vector
      %shifted = arith.addf %y, %b : !T
      %rectified = arith.maximumf %shifted, %zero : !T
      affine.store %rectified, %Y[%i, %j] : !Matrix
    }
  }
  return
}

// ARGS:   X=(m, k), W=(k, n), bias=(n,), Y=(m, n)
// EXPECT: Y = np.maximum(X @ W + bias, 0)
// CASE:   m=2, n=3, k=0
// CASE:   m=7, n=17, k=9
// CASE:   m=67, n=130, k=1030
