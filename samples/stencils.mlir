// Stencils that are applied many times. Their borders stay as they are.
!T = f64
!Grid = memref<?x?x!T>
#last = affine_map<()[extent] -> (extent - 1)>

func.func private @diffuse(%from: !Grid, %to: !Grid) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %quarter = arith.constant 0.25 : !T
  %H = memref.dim %from, %c0 : !Grid
  %W = memref.dim %from, %c1 : !Grid
  affine.for %y = 1 to #last()[%H] {
    affine.for %x = 1 to #last()[%W] {
      %north = affine.load %from[%y - 1, %x] : !Grid
      %south = affine.load %from[%y + 1, %x] : !Grid
      %west = affine.load %from[%y, %x - 1] : !Grid
      %east = affine.load %from[%y, %x + 1] : !Grid
      %column = arith.addf %north, %south : !T
      %row = arith.addf %west, %east : !T
      %sum = arith.addf %column, %row : !T
      %mean = arith.mulf %quarter, %sum : !T
      affine.store %mean, %to[%y, %x] : !Grid
    }
  }
  return
}

// Each step goes from A to B and back.
func.func @jacobi(%A: !Grid, %B: !Grid, %steps: index) {
  affine.for %t = 0 to %steps {
    func.call @diffuse(%A, %B) : (!Grid, !Grid) -> ()
    func.call @diffuse(%B, %A) : (!Grid, !Grid) -> ()
  }
  return
}

// ARGS:   A=(h, w), B=(h, w)
// EXPECT: for a, b in [(A, B), (B, A)] * steps:
// EXPECT:     b[1:-1, 1:-1] = (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:]) / 4
// CASE:   h=2, w=5, steps=1
// CASE:   h=7, w=9, steps=3
// CASE:   h=259, w=523, steps=19

// In place, so that each point sees its new neighbours above and to the left: no loop is parallel.
func.func @gauss_seidel(%A: !Grid, %steps: index) {
  affine.for %t = 0 to %steps {
    func.call @diffuse(%A, %A) : (!Grid, !Grid) -> ()
  }
  return
}

// ARGS:   A=(h, w)
// EXPECT: for diagonal in [*range(2, h + w - 3)] * steps:
// EXPECT:     y = np.arange(max(1, diagonal - w + 2), min(h - 1, diagonal))
// EXPECT:     x = diagonal - y
// EXPECT:     A[y, x] = (A[y - 1, x] + A[y + 1, x] + A[y, x - 1] + A[y, x + 1]) / 4
// CASE:   h=5, w=7, steps=2
// CASE:   h=67, w=131, steps=11

// A wave on a string, on a staggered grid: velocities from heights, then heights from velocities.
func.func @wave(%height: memref<?x!T>, %velocity: memref<?x!T>, %steps: index) {
  %c0 = arith.constant 0 : index
  %rate = arith.constant 0.5 : !T
  %N = memref.dim %height, %c0 : memref<?x!T>
  affine.for %t = 0 to %steps {
    affine.for %i = 0 to #last()[%N] {
      %left = affine.load %height[%i] : memref<?x!T>
      %right = affine.load %height[%i + 1] : memref<?x!T>
      %slope = arith.subf %right, %left : !T
      %old = affine.load %velocity[%i] : memref<?x!T>
      %product = arith.mulf %rate, %slope : !T
      %new = arith.addf %old, %product : !T
      affine.store %new, %velocity[%i] : memref<?x!T>
    }
    affine.for %i = 1 to #last()[%N] {
      %left = affine.load %velocity[%i - 1] : memref<?x!T>
      %right = affine.load %velocity[%i] : memref<?x!T>
      %slope = arith.subf %right, %left : !T
      %old = affine.load %height[%i] : memref<?x!T>
      %product = arith.mulf %rate, %slope : !T
      %new = arith.addf %old, %product : !T
      affine.store %new, %height[%i] : memref<?x!T>
    }
  }
  return
}

// ARGS:   height=(n,), velocity=(n - 1,)
// EXPECT: for _ in range(steps):
// EXPECT:     velocity += np.diff(height) / 2
// EXPECT:     height[1:-1] += np.diff(velocity) / 2
// CASE:   n=5, steps=3
// CASE:   n=20011, steps=67
