// Means along the middle axis (see reduce.mlir).
!T = f32
!Input = memref<?x?x?x!T>
!Output = memref<?x?x!T>

func.func @mean(%x: !Input, %out: !Output) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : !T
  %Outer = memref.dim %x, %c0 : !Input
  %N = memref.dim %x, %c1 : !Input
  %Inner = memref.dim %x, %c2 : !Input
  %n = arith.index_cast %N : index to i64
  %count = arith.sitofp %n : i64 to !T
  affine.for %o = 0 to %Outer {
    affine.for %i = 0 to %Inner {
      %total = affine.for %k = 0 to %N iter_args(%sum = %zero) -> !T {
        %value = affine.load %x[%o, %k, %i] : !Input
        %next = arith.addf %sum, %value : !T
        affine.yield %next : !T
      }
      %mean = arith.divf %total, %count : !T
      affine.store %mean, %out[%o, %i] : !Output
    }
  }
  return
}

// ARGS:   x=(outer, n, inner), out=(outer, inner)
// EXPECT: np.mean(x, axis=1, out=out)
// CASE:   outer=67, n=3, inner=1
// CASE:   outer=5, n=1031, inner=1
// CASE:   outer=2, n=35, inner=67

func.func @weighted_mean(%x: !Input, %weights: !Input, %out: !Output) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : !T
  %Outer = memref.dim %x, %c0 : !Input
  %N = memref.dim %x, %c1 : !Input
  %Inner = memref.dim %x, %c2 : !Input
  affine.for %o = 0 to %Outer {
    affine.for %i = 0 to %Inner {
      %total, %total_weight = affine.for %k = 0 to %N
          iter_args(%sum = %zero, %weight = %zero) -> (!T, !T) {
        %value = affine.load %x[%o, %k, %i] : !Input
        %w = affine.load %weights[%o, %k, %i] : !Input
        %term = arith.mulf %w, %value : !T
        %next_sum = arith.addf %sum, %term : !T
        %next_weight = arith.addf %weight, %w : !T
        affine.yield %next_sum, %next_weight : !T, !T
      }
      %mean = arith.divf %total, %total_weight : !T
      affine.store %mean, %out[%o, %i] : !Output
    }
  }
  return
}

// ARGS:   x=(outer, n, inner), weights=2 + uniform((outer, n, inner)), out=(outer, inner)
// EXPECT: out = np.einsum("oki,oki->oi", x, weights) / weights.sum(axis=1)
// CASE:   outer=5, n=1031, inner=1
// CASE:   outer=2, n=35, inner=67
