// Dynamic programming over sequences.
!Text = memref<?xi8>
!Table = memref<?x?xi32>
!Matrix = memref<?x?xf32>

// Levenshtein's distance between each two prefixes. The first row and column are given.
func.func @edit_distance(%a: !Text, %b: !Text, %D: !Table) {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %M = memref.dim %a, %c0 : !Text
  %N = memref.dim %b, %c0 : !Text
  affine.for %i = 0 to %M {
    affine.for %j = 0 to %N {
      %x = affine.load %a[%i] : !Text
      %y = affine.load %b[%j] : !Text
      %differ = arith.cmpi ne, %x, %y : i8
      %cost = arith.extui %differ : i1 to i32
      %diagonal = affine.load %D[%i, %j] : !Table
      %above = affine.load %D[%i, %j + 1] : !Table
      %left = affine.load %D[%i + 1, %j] : !Table
      %replaced = arith.addi %diagonal, %cost : i32
      %nearer = arith.minsi %above, %left : i32
      %skipped = arith.addi %nearer, %one : i32
      %best = arith.minsi %replaced, %skipped : i32
      affine.store %best, %D[%i + 1, %j + 1] : !Table
    }
  }
  return
}

// ARGS:   a=integers(0, 4, (m,)), b=integers(0, 4, (n,)), D=np.indices((m + 1, n + 1)).sum(0)
// EXPECT: for i, j in enumerate([np.arange(n + 1)] * m):
// EXPECT:     D[i + 1, 1:] = np.minimum(D[i, :-1] + (a[i] != b), D[i, 1:] + 1)
// EXPECT:     D[i + 1] = np.minimum.accumulate(D[i + 1] - j) + j
// CASE:   m=3, n=5
// CASE:   m=1031, n=1100

// The log-likelihood of the best path to each state at each time. The first row is given.
func.func @viterbi(%transition: !Matrix, %emission: !Matrix, %V: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %never = arith.constant 0xFF800000 : f32
  %T = memref.dim %V, %c0 : !Matrix
  %S = memref.dim %V, %c1 : !Matrix
  affine.for %t = 1 to %T {
    affine.for %to = 0 to %S {
      %best = affine.for %from = 0 to %S iter_args(%so_far = %never) -> f32 {
        %before = affine.load %V[%t - 1, %from] : !Matrix
        %step = affine.load %transition[%from, %to] : !Matrix
        %path = arith.addf %before, %step : f32
        %better = arith.maximumf %so_far, %path : f32
        affine.yield %better : f32
      }
      %seen = affine.load %emission[%t, %to] : !Matrix
      %score = arith.addf %best, %seen : f32
      affine.store %score, %V[%t, %to] : !Matrix
    }
  }
  return
}

// ARGS:   transition=(s, s), emission=(t, s), V=(t, s)
// EXPECT: for i in range(1, t):
// EXPECT:     V[i] = (V[i - 1, :, None] + transition).max(0) + emission[i]
// CASE:   t=2, s=3
// CASE:   t=19, s=67
