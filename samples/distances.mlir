// Distances between points, which are the rows of a matrix.
!T = f32
!Matrix = memref<?x?x!T>

// The Manhattan distance from each row of X to each row of Y.
func.func @manhattan(%X: !Matrix, %Y: !Matrix, %D: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : !T
  %M = memref.dim %X, %c0 : !Matrix
  %N = memref.dim %Y, %c0 : !Matrix
  %K = memref.dim %X, %c1 : !Matrix
  affine.for %i = 0 to %M {
    affine.for %j = 0 to %N {
      %distance = affine.for %k = 0 to %K iter_args(%sum = %zero) -> !T {
        %x = affine.load %X[%i, %k] : !Matrix
        %y = affine.load %Y[%j, %k] : !Matrix
        %gap = arith.subf %x, %y : !T
        %length = math.absf %gap : !T
        %next = arith.addf %sum, %length : !T
        affine.yield %next : !T
      }
      affine.store %distance, %D[%i, %j] : !Matrix
    }
  }
  return
}

// ARGS:   X=(m, k), Y=(n, k), D=(m, n)
// EXPECT: D = np.array([abs(x - Y).sum(1) for x in X])
// CASE:   m=2, n=3, k=1
// CASE:   m=67, n=131, k=35

// The first step of k-means: the nearest centre to each point.
func.func @nearest_centre(%points: !Matrix, %centres: !Matrix, %labels: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : !T
  %far = arith.constant 1.0e30 : !T
  %none = arith.constant -1 : i32
  %N = memref.dim %points, %c0 : !Matrix
  %C = memref.dim %centres, %c0 : !Matrix
  %K = memref.dim %points, %c1 : !Matrix
  affine.for %i = 0 to %N {
    %found:2 = affine.for %c = 0 to %C iter_args(%least = %far, %label = %none) -> (!T, i32) {
      %distance = affine.for %k = 0 to %K iter_args(%sum = %zero) -> !T {
        %x = affine.load %points[%i, %k] : !Matrix
        %y = affine.load %centres[%c, %k] : !Matrix
        %gap = arith.subf %x, %y : !T
        %square = arith.mulf %gap, %gap : !T
        %next = arith.addf %sum, %square : !T
        affine.yield %next : !T
      }
      %is_nearer = arith.cmpf olt, %distance, %least : !T
      %number = arith.index_cast %c : index to i32
      %new_least = arith.select %is_nearer, %distance, %least : !T
      %new_label = arith.select %is_nearer, %number, %label : i32
      affine.yield %new_least, %new_label : !T, i32
    }
    affine.store %found#1, %labels[%i] : memref<?xi32>
  }
  return
}

// ARGS:   points=integers(0, 16, (n, k)), centres=integers(0, 16, (c, k)), labels=(n,)
// EXPECT: labels = np.argmin([((points - centre) ** 2).sum(1) for centre in centres], axis=0)
// CASE:   n=3, c=2, k=1
// CASE:   n=263, c=19, k=35
