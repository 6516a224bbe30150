// The standard scores of each column of a table, and how skewed they are.
!T = f64
!Table = memref<?x?x!T>

func.func @standardize(%X: !Table, %scores: !Table, %skewness: memref<?x!T>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : !T
  %N = memref.dim %X, %c0 : !Table
  %F = memref.dim %X, %c1 : !Table
  %rows = arith.index_cast %N : index to i64
  %count = arith.sitofp %rows : i64 to !T
  affine.for %f = 0 to %F {
    %total = affine.for %i = 0 to %N iter_args(%sum = %zero) -> !T {
      %x = affine.load %X[%i, %f] : !Table
      %next = arith.addf %sum, %x : !T
      affine.yield %next : !T
    }
    %mean = arith.divf %total, %count : !T
    %squares = affine.for %i = 0 to %N iter_args(%sum = %zero) -> !T {
      %x = affine.load %X[%i, %f] : !Table
      %gap = arith.subf %x, %mean : !T
      %next = math.fma %gap, %gap, %sum : !T
      affine.yield %next : !T
    }
    %variance = arith.divf %squares, %count : !T
    %deviation = math.sqrt %variance : !T
    %cubes = affine.for %i = 0 to %N iter_args(%sum = %zero) -> !T {
      %x = affine.load %X[%i, %f] : !Table
      %gap = arith.subf %x, %mean : !T
      %score = arith.divf %gap, %deviation : !T
      affine.store %score, %scores[%i, %f] : !Table
      %square = arith.mulf %score, %score : !T
      %next = math.fma %square, %score, %sum : !T
      affine.yield %next : !T
    }
    %skew = arith.divf %cubes, %count : !T
    affine.store %skew, %skewness[%f] : memref<?x!T>
  }
  return
}

// ARGS:   X=(n, f), scores=(n, f), skewness=(f,)
// EXPECT: scores = (X - X.mean(0)) / X.std(0)
// EXPECT: skewness = (scores**3).mean(0)
// CASE:   n=3, f=2
// CASE:   n=263, f=67
