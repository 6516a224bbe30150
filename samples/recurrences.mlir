// Recurrences along the contiguous axis: only different rows are independent.
!T = f32
!Matrix = memref<?x?x!T>

// Exponential smoothing of each row: y[k] = x[k] + decay y[k - 1].
func.func @smooth_rows(%x: !Matrix, %y: !Matrix, %decay: !T) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : !T
  %Rows = memref.dim %x, %c0 : !Matrix
  %N = memref.dim %x, %c1 : !Matrix
  affine.for %r = 0 to %Rows {
    %last = affine.for %k = 0 to %N iter_args(%previous = %zero) -> !T {
      %value = affine.load %x[%r, %k] : !Matrix
      %echo = arith.mulf %decay, %previous : !T
      %next = arith.addf %value, %echo : !T
      affine.store %next, %y[%r, %k] : !Matrix
      affine.yield %next : !T
    }
  }
  return
}

// ARGS:   x=(rows, n), y=(rows, n), decay=0.75
// EXPECT: for k in range(n):
// EXPECT:     y[:, k] = x[:, k] + (decay * y[:, k - 1] if k else 0)
// CASE:   rows=3, n=5
// CASE:   rows=67, n=131

// Solves one tridiagonal system for each row of x, in place, by elimination and back substitution.
// The matrix has `diagonal`, which is overwritten, with -1 on either side.
func.func @solve_rows(%diagonal: !Matrix, %x: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : !T
  %one = arith.constant 1.0 : !T
  %Rows = memref.dim %x, %c0 : !Matrix
  %N = memref.dim %x, %c1 : !Matrix
  affine.for %r = 0 to %Rows {
    affine.for %k = 1 to %N {
      %pivot = affine.load %diagonal[%r, %k - 1] : !Matrix
      %factor = arith.divf %one, %pivot : !T
      %d = affine.load %diagonal[%r, %k] : !Matrix
      %reduced = arith.subf %d, %factor : !T
      affine.store %reduced, %diagonal[%r, %k] : !Matrix
      %before = affine.load %x[%r, %k - 1] : !Matrix
      %old = affine.load %x[%r, %k] : !Matrix
      %product = arith.mulf %factor, %before : !T
      %new = arith.addf %old, %product : !T
      affine.store %new, %x[%r, %k] : !Matrix
    }
    %first = affine.for %k = 0 to %N iter_args(%following = %zero) -> !T {
      %d = affine.load %diagonal[%r, symbol(%N) - 1 - %k] : !Matrix
      %right = affine.load %x[%r, symbol(%N) - 1 - %k] : !Matrix
      %sum = arith.addf %right, %following : !T
      %solution = arith.divf %sum, %d : !T
      affine.store %solution, %x[%r, symbol(%N) - 1 - %k] : !Matrix
      affine.yield %solution : !T
    }
  }
  return
}

// ARGS:   diagonal=4 + uniform((rows, n)), x=(rows, n)
// EXPECT: matrices = diagonal[:, None] * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)
// EXPECT: x = np.linalg.solve(matrices, x[..., None])[..., 0]
// EXPECT: for k in range(1, n):
// EXPECT:     diagonal[:, k] -= 1 / diagonal[:, k - 1]
// CASE:   rows=3, n=1
// CASE:   rows=35, n=67, T="f64"
