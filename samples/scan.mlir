// Running sums along the middle axis (see reduce.mlir). An inclusive scan counts each element in
// its own sum; an exclusive one starts from zero. -D arg2=0 compiles the exclusive scan alone.
!T = f32
!I = i32
!Floats = memref<?x?x?x!T>
!Integers = memref<?x?x?x!I>

func.func @scan(%x: !Floats, %out: !Floats, %inclusive: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : !T
  %Outer = memref.dim %x, %c0 : !Floats
  %N = memref.dim %x, %c1 : !Floats
  %Inner = memref.dim %x, %c2 : !Floats
  affine.for %o = 0 to %Outer {
    affine.for %i = 0 to %Inner {
      %total = affine.for %k = 0 to %N iter_args(%before = %zero) -> !T {
        %value = affine.load %x[%o, %k, %i] : !Floats
        %after = arith.addf %before, %value : !T
        %sum = arith.select %inclusive, %after, %before : !T
        affine.store %sum, %out[%o, %k, %i] : !Floats
        affine.yield %after : !T
      }
    }
  }
  return
}

// ARGS:   x=(outer, n, inner), out=(outer, n, inner)
// EXPECT: np.cumsum(x, axis=1, out=out)
// EXPECT: if not inclusive:
// EXPECT:     out -= x
// CASE:   outer=35, n=131, inner=1, inclusive=True
// CASE:   outer=2, n=35, inner=67, inclusive=False
// CASE:   outer=1, n=4099, inner=1, inclusive=True, fp="fast"

func.func @integer_scan(%x: !Integers, %out: !Integers, %inclusive: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : !I
  %Outer = memref.dim %x, %c0 : !Integers
  %N = memref.dim %x, %c1 : !Integers
  %Inner = memref.dim %x, %c2 : !Integers
  affine.for %o = 0 to %Outer {
    affine.for %i = 0 to %Inner {
      %total = affine.for %k = 0 to %N iter_args(%before = %zero) -> !I {
        %value = affine.load %x[%o, %k, %i] : !Integers
        %after = arith.addi %before, %value : !I
        %sum = arith.select %inclusive, %after, %before : !I
        affine.store %sum, %out[%o, %k, %i] : !Integers
        affine.yield %after : !I
      }
    }
  }
  return
}

// ARGS:   x=(outer, n, inner), out=(outer, n, inner)
// EXPECT: np.cumsum(x, axis=1, dtype=out.dtype, out=out)
// EXPECT: if not inclusive:
// EXPECT:     out -= x
// CASE:   outer=1, n=300007, inner=1, inclusive=True
// CASE:   outer=3, n=67, inner=1, inclusive=False, I="i64"
// CASE:   outer=2, n=3, inner=67, inclusive=True

// The sum starts again wherever the key changes.
func.func @scan_by_key(%x: !Integers, %out: !Integers, %keys: !Integers, %inclusive: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : !I
  %Outer = memref.dim %x, %c0 : !Integers
  %N = memref.dim %x, %c1 : !Integers
  %Inner = memref.dim %x, %c2 : !Integers
  affine.for %o = 0 to %Outer {
    affine.for %i = 0 to %Inner {
      %first_key = affine.load %keys[%o, 0, %i] : !Integers
      %total, %last_key = affine.for %k = 0 to %N
          iter_args(%sum = %zero, %previous = %first_key) -> (!I, !I) {
        %key = affine.load %keys[%o, %k, %i] : !Integers
        %value = affine.load %x[%o, %k, %i] : !Integers
        %same = arith.cmpi eq, %key, %previous : !I
        %before = arith.select %same, %sum, %zero : !I
        %after = arith.addi %before, %value : !I
        %result = arith.select %inclusive, %after, %before : !I
        affine.store %result, %out[%o, %k, %i] : !Integers
        affine.yield %after, %key : !I, !I
      }
    }
  }
  return
}

// ARGS:   x=(outer, n, inner), out=(outer, n, inner),
// ARGS:   keys=np.cumsum(integers(0, 9, (outer, n, inner)) == 0, axis=1)
// EXPECT: before = np.cumsum(x, axis=1) - x
// EXPECT: starts = (np.diff(keys, axis=1, prepend=-1) != 0) * np.arange(n)[:, None]
// EXPECT: before -= np.take_along_axis(before, np.maximum.accumulate(starts, axis=1), axis=1)
// EXPECT: out = before + x if inclusive else before
// CASE:   outer=3, n=1031, inner=1, inclusive=True
// CASE:   outer=2, n=35, inner=67, inclusive=False
