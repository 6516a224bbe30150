// The softmax of each row, one nest for each step: the temporaries are weft's to remove.
!T = f32
!Vector = memref<?x!T>
!Matrix = memref<?x?x!T>

func.func @softmax(%x: !Matrix, %out: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : !T
  %Rows = memref.dim %x, %c0 : !Matrix
  %N = memref.dim %x, %c1 : !Matrix
  %peaks = memref.alloc(%Rows) : !Vector
  %sums = memref.alloc(%Rows) : !Vector
  %exps = memref.alloc(%Rows, %N) : !Matrix
  affine.for %r = 0 to %Rows {
    %first = affine.load %x[%r, 0] : !Matrix
    %peak = affine.for %k = 1 to %N iter_args(%best = %first) -> !T {
      %value = affine.load %x[%r, %k] : !Matrix
      %next = arith.maxnumf %best, %value : !T
      affine.yield %next : !T
    }
    affine.store %peak, %peaks[%r] : !Vector
  }
  affine.for %r = 0 to %Rows {
    affine.for %k = 0 to %N {
      %value = affine.load %x[%r, %k] : !Matrix
      %peak = affine.load %peaks[%r] : !Vector
      %shifted = arith.subf %value, %peak : !T
      %e = math.exp %shifted : !T
      affine.store %e, %exps[%r, %k] : !Matrix
    }
  }
  affine.for %r = 0 to %Rows {
    %total = affine.for %k = 0 to %N iter_args(%sum = %zero) -> !T {
      %e = affine.load %exps[%r, %k] : !Matrix
      %next = arith.addf %sum, %e : !T
      affine.yield %next : !T
    }
    affine.store %total, %sums[%r] : !Vector
  }
  affine.for %r = 0 to %Rows {
    affine.for %k = 0 to %N {
      %e = affine.load %exps[%r, %k] : !Matrix
      %sum = affine.load %sums[%r] : !Vector
      %share = arith.divf %e, %sum : !T
      affine.store %share, %out[%r, %k] : !Matrix
    }
  }
  memref.dealloc %peaks : !Vector
  memref.dealloc %sums : !Vector
  memref.dealloc %exps : !Matrix
  return
}

// ARGS:   x=10 * uniform((rows, n)), out=(rows, n)
// EXPECT: np.exp(x - x.max(axis=1, keepdims=True), out=out)
// EXPECT: out /= out.sum(axis=1, keepdims=True)
// CASE:   rows=67, n=3
// CASE:   rows=131, n=1031
// CASE:   rows=5, n=35, T="f64"
