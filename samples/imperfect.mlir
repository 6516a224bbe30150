// Imperfect nests, with products inside that can reach a register tile once loops are distributed
// and scratch storage is expanded.
!T = f64
!Vector = memref<?x!T>
!Matrix = memref<?x?x!T>
!Stack = memref<?x?x?x!T>
#at = affine_map<(i) -> (i)>

// D += (A B) C, a row at a time through one scratch row.
func.func @chained_product(%A: !Matrix, %B: !Matrix, %C: !Matrix, %D: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : !T
  %M = memref.dim %A, %c0 : !Matrix
  %K = memref.dim %A, %c1 : !Matrix
  %L = memref.dim %C, %c0 : !Matrix
  %N = memref.dim %C, %c1 : !Matrix
  %row = memref.alloc(%L) : !Vector
  affine.for %i = 0 to %M {
    affine.for %l = 0 to %L {
      affine.store %zero, %row[%l] : !Vector
      affine.for %k = 0 to %K {
        %a = affine.load %A[%i, %k] : !Matrix
        %b = affine.load %B[%k, %l] : !Matrix
        %old = affine.load %row[%l] : !Vector
        %product = arith.mulf %a, %b : !T
        %new = arith.addf %old, %product : !T
        affine.store %new, %row[%l] : !Vector
      }
    }
    affine.for %j = 0 to %N {
      affine.for %l = 0 to %L {
        %ab = affine.load %row[%l] : !Vector
        %c = affine.load %C[%l, %j] : !Matrix
        %old = affine.load %D[%i, %j] : !Matrix
        %product = arith.mulf %ab, %c : !T
        %new = arith.addf %old, %product : !T
        affine.store %new, %D[%i, %j] : !Matrix
      }
    }
  }
  memref.dealloc %row : !Vector
  return
}

// ARGS:   A=(m, k), B=(k, l), C=(l, n), D=(m, n)
// EXPECT: D += A @ B @ C
// CASE:   m=3, k=5, l=7, n=2
// CASE:   m=67, k=131, l=49, n=83

// Multiplies each row of a stack by a square matrix, in place. The caller lends the scratch row.
func.func @change_basis(%X: !Stack, %basis: !Matrix, %scratch: !Vector) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : !T
  %P = memref.dim %X, %c0 : !Stack
  %Q = memref.dim %X, %c1 : !Stack
  %N = memref.dim %X, %c2 : !Stack
  affine.for %p = 0 to %P {
    affine.for %q = 0 to %Q {
      affine.for %j = 0 to %N {
        affine.store %zero, %scratch[%j] : !Vector
        affine.for %k = 0 to %N {
          %x = affine.load %X[%p, %q, %k] : !Stack
          %b = affine.load %basis[%k, %j] : !Matrix
          %old = affine.load %scratch[%j] : !Vector
          %product = arith.mulf %x, %b : !T
          %new = arith.addf %old, %product : !T
          affine.store %new, %scratch[%j] : !Vector
        }
      }
      affine.for %j = 0 to %N {
        %value = affine.load %scratch[%j] : !Vector
        affine.store %value, %X[%p, %q, %j] : !Stack
      }
    }
  }
  return
}

// ARGS:   X=(p, q, n), basis=(n, n), scratch=(n,)
// EXPECT: X = X @ basis
// EXPECT: scratch = X[-1, -1]
// CASE:   p=2, q=3, n=5
// CASE:   p=7, q=19, n=67

// Centres the columns of X in place, then forms their scatter matrix from its upper triangle.
func.func @scatter_matrix(%X: !Matrix, %S: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : !T
  %Rows = memref.dim %X, %c0 : !Matrix
  %N = memref.dim %X, %c1 : !Matrix
  %rows = arith.index_cast %Rows : index to i64
  %count = arith.sitofp %rows : i64 to !T
  affine.for %j = 0 to %N {
    %total = affine.for %r = 0 to %Rows iter_args(%sum = %zero) -> !T {
      %x = affine.load %X[%r, %j] : !Matrix
      %next = arith.addf %sum, %x : !T
      affine.yield %next : !T
    }
    %mean = arith.divf %total, %count : !T
    affine.for %r = 0 to %Rows {
      %x = affine.load %X[%r, %j] : !Matrix
      %centred = arith.subf %x, %mean : !T
      affine.store %centred, %X[%r, %j] : !Matrix
    }
  }
  affine.for %i = 0 to %N {
    affine.for %j = #at(%i) to %N {
      affine.store %zero, %S[%i, %j] : !Matrix
      affine.for %r = 0 to %Rows {
        %a = affine.load %X[%r, %i] : !Matrix
        %b = affine.load %X[%r, %j] : !Matrix
        %old = affine.load %S[%i, %j] : !Matrix
        %product = arith.mulf %a, %b : !T
        %new = arith.addf %old, %product : !T
        affine.store %new, %S[%i, %j] : !Matrix
      }
      %s = affine.load %S[%i, %j] : !Matrix
      affine.store %s, %S[%j, %i] : !Matrix
    }
  }
  return
}

// ARGS:   X=(rows, n), S=(n, n)
// EXPECT: X -= X.mean(axis=0)
// EXPECT: S = X.T @ X
// CASE:   rows=5, n=3
// CASE:   rows=131, n=67
