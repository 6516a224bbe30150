// Complex sums and products along the middle axis, as in reduce.mlir.
!T = f32
!Complex = complex<!T>
!Input = memref<?x?x?x!Complex>
!Output = memref<?x?x!Complex>

func.func @complex_sum(%x: !Input, %out: !Output) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %nought = arith.constant 0.0 : !T
  %zero = complex.create %nought, %nought : !Complex
  %Outer = memref.dim %x, %c0 : !Input
  %N = memref.dim %x, %c1 : !Input
  %Inner = memref.dim %x, %c2 : !Input
  affine.for %o = 0 to %Outer {
    affine.for %i = 0 to %Inner {
      %total = affine.for %k = 0 to %N iter_args(%sum = %zero) -> !Complex {
        %value = affine.load %x[%o, %k, %i] : !Input
        %next = complex.add %sum, %value : !Complex
        affine.yield %next : !Complex
      }
      affine.store %total, %out[%o, %i] : !Output
    }
  }
  return
}

// ARGS:   x=(outer, n, inner), out=(outer, inner)
// EXPECT: np.sum(x, axis=1, out=out)
// CASE:   outer=3, n=1031, inner=1
// CASE:   outer=2, n=9, inner=35, T="f64"

func.func @complex_product(%x: !Input, %out: !Output) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %re = arith.constant 1.0 : !T
  %im = arith.constant 0.0 : !T
  %one = complex.create %re, %im : !Complex
  %Outer = memref.dim %x, %c0 : !Input
  %N = memref.dim %x, %c1 : !Input
  %Inner = memref.dim %x, %c2 : !Input
  affine.for %o = 0 to %Outer {
    affine.for %i = 0 to %Inner {
      %total = affine.for %k = 0 to %N iter_args(%product = %one) -> !Complex {
        %value = affine.load %x[%o, %k, %i] : !Input
        %next = complex.mul %product, %value : !Complex
        affine.yield %next : !Complex
      }
      affine.store %total, %out[%o, %i] : !Output
    }
  }
  return
}

// ARGS:   x=np.exp(1j * uniform((outer, n, inner))), out=(outer, inner)
// EXPECT: np.prod(x, axis=1, out=out)
// CASE:   outer=3, n=131, inner=1
// CASE:   outer=2, n=9, inner=35
