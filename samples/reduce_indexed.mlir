// The extreme along the middle axis (see reduce.mlir), and where it is. The first of equals wins.
!T = f32
!Input = memref<?x?x?x!T>
!Values = memref<?x?x!T>
!Places = memref<?x?xi32>

func.func @arg_max(%x: !Input, %value: !Values, %place: !Places) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %start = arith.constant 0 : i32
  %Outer = memref.dim %x, %c0 : !Input
  %N = memref.dim %x, %c1 : !Input
  %Inner = memref.dim %x, %c2 : !Input
  affine.for %o = 0 to %Outer {
    affine.for %i = 0 to %Inner {
      %first = affine.load %x[%o, 0, %i] : !Input
      %largest, %where = affine.for %k = 1 to %N
          iter_args(%best = %first, %at = %start) -> (!T, i32) {
        %next = affine.load %x[%o, %k, %i] : !Input
        %here = arith.index_cast %k : index to i32
        %wins = arith.cmpf ogt, %next, %best : !T
        %new_best = arith.select %wins, %next, %best : !T
        %new_at = arith.select %wins, %here, %at : i32
        affine.yield %new_best, %new_at : !T, i32
      }
      affine.store %largest, %value[%o, %i] : !Values
      affine.store %where, %place[%o, %i] : !Places
    }
  }
  return
}

// ARGS:   x=integers(0, n, (outer, n, inner)) // 4, value=(outer, inner), place=(outer, inner)
// EXPECT: place = np.argmax(x, axis=1)
// EXPECT: value = np.take_along_axis(x, place[:, None], axis=1)[:, 0]
// CASE:   outer=67, n=7, inner=1
// CASE:   outer=9, n=1031, inner=1
// CASE:   outer=1, n=300007, inner=1
// CASE:   outer=2, n=35, inner=67

// The same idea with a branch, and with the running values in memory.
func.func @arg_min(%x: !Input, %value: !Values, %place: !Places) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %start = arith.constant 0 : i32
  %Outer = memref.dim %x, %c0 : !Input
  %N = memref.dim %x, %c1 : !Input
  %Inner = memref.dim %x, %c2 : !Input
  affine.for %o = 0 to %Outer {
    affine.for %i = 0 to %Inner {
      %first = affine.load %x[%o, 0, %i] : !Input
      affine.store %first, %value[%o, %i] : !Values
      affine.store %start, %place[%o, %i] : !Places
      affine.for %k = 1 to %N {
        %next = affine.load %x[%o, %k, %i] : !Input
        %best = affine.load %value[%o, %i] : !Values
        %wins = arith.cmpf olt, %next, %best : !T
        scf.if %wins {
          %here = arith.index_cast %k : index to i32
          affine.store %next, %value[%o, %i] : !Values
          affine.store %here, %place[%o, %i] : !Places
        }
      }
    }
  }
  return
}

// ARGS:   x=integers(0, n, (outer, n, inner)) // 4, value=(outer, inner), place=(outer, inner)
// EXPECT: place = np.argmin(x, axis=1)
// EXPECT: value = np.take_along_axis(x, place[:, None], axis=1)[:, 0]
// CASE:   outer=9, n=1031, inner=1
// CASE:   outer=2, n=35, inner=67
