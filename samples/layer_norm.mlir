// Gives each row a mean of 0 and a variance of 1, then scales and shifts each column.
!T = f32
!Vector = memref<?x!T>
!Matrix = memref<?x?x!T>

func.func @layer_norm(%x: !Matrix, %scale: !Vector, %shift: !Vector, %out: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : !T
  %epsilon = arith.constant 1.0e-5 : !T
  %Rows = memref.dim %x, %c0 : !Matrix
  %N = memref.dim %x, %c1 : !Matrix
  %n = arith.index_cast %N : index to i64
  %count = arith.sitofp %n : i64 to !T
  affine.for %r = 0 to %Rows {
    %total = affine.for %k = 0 to %N iter_args(%sum = %zero) -> !T {
      %value = affine.load %x[%r, %k] : !Matrix
      %next = arith.addf %sum, %value : !T
      affine.yield %next : !T
    }
    %mean = arith.divf %total, %count : !T
    %squares = affine.for %k = 0 to %N iter_args(%sum = %zero) -> !T {
      %value = affine.load %x[%r, %k] : !Matrix
      %centred = arith.subf %value, %mean : !T
      %square = arith.mulf %centred, %centred : !T
      %next = arith.addf %sum, %square : !T
      affine.yield %next : !T
    }
    %variance = arith.divf %squares, %count : !T
    %padded = arith.addf %variance, %epsilon : !T
    %factor = math.rsqrt %padded : !T
    affine.for %k = 0 to %N {
      %value = affine.load %x[%r, %k] : !Matrix
      %gamma = affine.load %scale[%k] : !Vector
      %beta = affine.load %shift[%k] : !Vector
      %centred = arith.subf %value, %mean : !T
      %normal = arith.mulf %centred, %factor : !T
      %scaled = arith.mulf %normal, %gamma : !T
      %result = arith.addf %scaled, %beta : !T
      affine.store %result, %out[%r, %k] : !Matrix
    }
  }
  return
}

// ARGS:   x=(rows, n), scale=(n,), shift=(n,), out=(rows, n)
// EXPECT: np.subtract(x, x.mean(axis=1, keepdims=True), out=out)
// EXPECT: out /= np.sqrt(np.einsum("rk,rk->r", out, out) / n + 1e-5)[:, None]
// EXPECT: out *= scale
// EXPECT: out += shift
// CASE:   rows=67, n=3
// CASE:   rows=131, n=771
