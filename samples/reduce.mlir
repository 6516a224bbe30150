// Reductions along the middle axis of an outer x n x inner array. Any axis of a contiguous array,
// or all of them, can be seen that way; reduce_4d.mlir takes strided ones.
!T = f32
!Input = memref<?x?x?x!T>
!Output = memref<?x?x!T>

func.func @sum(%x: !Input, %out: !Output) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : !T
  %Outer = memref.dim %x, %c0 : !Input
  %N = memref.dim %x, %c1 : !Input
  %Inner = memref.dim %x, %c2 : !Input
  affine.for %o = 0 to %Outer {
    affine.for %i = 0 to %Inner {
      %total = affine.for %k = 0 to %N iter_args(%sum = %zero) -> !T {
        %value = affine.load %x[%o, %k, %i] : !Input
        %next = arith.addf %sum, %value : !T
        affine.yield %next : !T
      }
      affine.store %total, %out[%o, %i] : !Output
    }
  }
  return
}

// ARGS:   x=(outer, n, inner), out=(outer, inner)
// EXPECT: np.sum(x, axis=1, out=out)
// CASE:   outer=2, n=0, inner=3
// CASE:   outer=1031, n=3, inner=1
// CASE:   outer=1, n=300007, inner=1
// CASE:   outer=1, n=5003, inner=3
// CASE:   outer=3, n=259, inner=131, T="f64"

// The same with the running value in memory, and in the order of the elements.
func.func @product(%x: !Input, %out: !Output) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : !T
  %Outer = memref.dim %x, %c0 : !Input
  %N = memref.dim %x, %c1 : !Input
  %Inner = memref.dim %x, %c2 : !Input
  affine.for %o = 0 to %Outer {
    affine.for %i = 0 to %Inner {
      affine.store %one, %out[%o, %i] : !Output
    }
    affine.for %k = 0 to %N {
      affine.for %i = 0 to %Inner {
        %value = affine.load %x[%o, %k, %i] : !Input
        %old = affine.load %out[%o, %i] : !Output
        %new = arith.mulf %old, %value : !T
        affine.store %new, %out[%o, %i] : !Output
      }
    }
  }
  return
}

// ARGS:   x=1 + uniform((outer, n, inner)) / n, out=(outer, inner)
// EXPECT: np.prod(x, axis=1, out=out)
// CASE:   outer=5, n=131, inner=1
// CASE:   outer=2, n=3, inner=259

// NaN wins, as in NumPy.
func.func @maximum(%x: !Input, %out: !Output) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %Outer = memref.dim %x, %c0 : !Input
  %N = memref.dim %x, %c1 : !Input
  %Inner = memref.dim %x, %c2 : !Input
  affine.for %o = 0 to %Outer {
    affine.for %i = 0 to %Inner {
      %first = affine.load %x[%o, 0, %i] : !Input
      %largest = affine.for %k = 1 to %N iter_args(%best = %first) -> !T {
        %value = affine.load %x[%o, %k, %i] : !Input
        %next = arith.maximumf %best, %value : !T
        affine.yield %next : !T
      }
      affine.store %largest, %out[%o, %i] : !Output
    }
  }
  return
}

// ARGS:   x=with_nans((outer, n, inner), nans), out=(outer, inner)
// EXPECT: np.max(x, axis=1, out=out)
// CASE:   outer=259, n=3, inner=1, nans=0.1
// CASE:   outer=37, n=1031, inner=1, nans=0.0005
// CASE:   outer=2, n=67, inner=131, nans=0.005

// A sum that counts each NaN as a given value.
func.func @nan_sum(%x: !Input, %out: !Output, %substitute: !T) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : !T
  %Outer = memref.dim %x, %c0 : !Input
  %N = memref.dim %x, %c1 : !Input
  %Inner = memref.dim %x, %c2 : !Input
  affine.for %o = 0 to %Outer {
    affine.for %i = 0 to %Inner {
      %total = affine.for %k = 0 to %N iter_args(%sum = %zero) -> !T {
        %value = affine.load %x[%o, %k, %i] : !Input
        %is_nan = arith.cmpf uno, %value, %value : !T
        %term = arith.select %is_nan, %substitute, %value : !T
        %next = arith.addf %sum, %term : !T
        affine.yield %next : !T
      }
      affine.store %total, %out[%o, %i] : !Output
    }
  }
  return
}

// ARGS:   x=with_nans((outer, n, inner), 0.1), out=(outer, inner), substitute=0.5
// EXPECT: np.sum(np.where(np.isnan(x), substitute, x), axis=1, out=out)
// CASE:   outer=3, n=1031, inner=1
// CASE:   outer=2, n=9, inner=67

func.func @count_nonzero(%x: !Input, %out: memref<?x?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : !T
  %none = arith.constant 0 : i32
  %Outer = memref.dim %x, %c0 : !Input
  %N = memref.dim %x, %c1 : !Input
  %Inner = memref.dim %x, %c2 : !Input
  affine.for %o = 0 to %Outer {
    affine.for %i = 0 to %Inner {
      %total = affine.for %k = 0 to %N iter_args(%count = %none) -> i32 {
        %value = affine.load %x[%o, %k, %i] : !Input
        %counts = arith.cmpf une, %value, %zero : !T
        %step = arith.extui %counts : i1 to i32
        %next = arith.addi %count, %step : i32
        affine.yield %next : i32
      }
      affine.store %total, %out[%o, %i] : memref<?x?xi32>
    }
  }
  return
}

// ARGS:   x=integers(0, 3, (outer, n, inner)), out=(outer, inner)
// EXPECT: out = np.count_nonzero(x, axis=1)
// CASE:   outer=3, n=1031, inner=1
// CASE:   outer=2, n=9, inner=67

// Bytes are widened before they are added.
func.func @widening_sum(%x: memref<?x?x?xi8>, %out: memref<?x?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %Outer = memref.dim %x, %c0 : memref<?x?x?xi8>
  %N = memref.dim %x, %c1 : memref<?x?x?xi8>
  %Inner = memref.dim %x, %c2 : memref<?x?x?xi8>
  affine.for %o = 0 to %Outer {
    affine.for %i = 0 to %Inner {
      %total = affine.for %k = 0 to %N iter_args(%sum = %zero) -> i32 {
        %value = affine.load %x[%o, %k, %i] : memref<?x?x?xi8>
        %wide = arith.extsi %value : i8 to i32
        %next = arith.addi %sum, %wide : i32
        affine.yield %next : i32
      }
      affine.store %total, %out[%o, %i] : memref<?x?xi32>
    }
  }
  return
}

// ARGS:   x=(outer, n, inner), out=(outer, inner)
// EXPECT: np.sum(x, axis=1, dtype=out.dtype, out=out)
// CASE:   outer=3, n=4099, inner=1
// CASE:   outer=2, n=300, inner=67

// The bits that all elements have, and those that any has: `and` and `or` for booleans in bytes.
func.func @all_and_any(%x: memref<?x?x?xi8>, %all: memref<?x?xi8>, %any: memref<?x?xi8>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %no_bits = arith.constant 0 : i8
  %all_bits = arith.constant -1 : i8
  %Outer = memref.dim %x, %c0 : memref<?x?x?xi8>
  %N = memref.dim %x, %c1 : memref<?x?x?xi8>
  %Inner = memref.dim %x, %c2 : memref<?x?x?xi8>
  affine.for %o = 0 to %Outer {
    affine.for %i = 0 to %Inner {
      %in_all, %in_any = affine.for %k = 0 to %N
          iter_args(%a = %all_bits, %b = %no_bits) -> (i8, i8) {
        %value = affine.load %x[%o, %k, %i] : memref<?x?x?xi8>
        %next_a = arith.andi %a, %value : i8
        %next_b = arith.ori %b, %value : i8
        affine.yield %next_a, %next_b : i8, i8
      }
      affine.store %in_all, %all[%o, %i] : memref<?x?xi8>
      affine.store %in_any, %any[%o, %i] : memref<?x?xi8>
    }
  }
  return
}

// ARGS:   x=(integers(0, n, (outer, n, inner)) > 0) + 2 * (integers(0, n, (outer, n, inner)) == 0),
// ARGS:   all=(outer, inner), any=(outer, inner)
// EXPECT: np.bitwise_and.reduce(x, axis=1, out=all)
// EXPECT: np.bitwise_or.reduce(x, axis=1, out=any)
// CASE:   outer=37, n=259, inner=1
// CASE:   outer=2, n=9, inner=131
