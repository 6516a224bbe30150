// Changes of layout.
!T = f32
!Matrix = memref<?x?x!T>
!Tensor = memref<?x?x?x?x!T>

func.func @transpose(%x: !Matrix, %out: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %M = memref.dim %x, %c0 : !Matrix
  %N = memref.dim %x, %c1 : !Matrix
  affine.for %i = 0 to %M {
    affine.for %j = 0 to %N {
      %value = affine.load %x[%i, %j] : !Matrix
      affine.store %value, %out[%j, %i] : !Matrix
    }
  }
  return
}

// ARGS:   x=(m, n), out=(n, m)
// EXPECT: out[:] = x.T
// CASE:   m=1, n=9
// CASE:   m=259, n=515
// CASE:   m=33, n=67, T="i8"
// CASE:   m=19, n=13, T="f64"

func.func @nhwc_to_nchw(%x: !Tensor, %out: !Tensor) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %N = memref.dim %x, %c0 : !Tensor
  %H = memref.dim %x, %c1 : !Tensor
  %W = memref.dim %x, %c2 : !Tensor
  %C = memref.dim %x, %c3 : !Tensor
  affine.for %n = 0 to %N {
    affine.for %h = 0 to %H {
      affine.for %w = 0 to %W {
        affine.for %c = 0 to %C {
          %value = affine.load %x[%n, %h, %w, %c] : !Tensor
          affine.store %value, %out[%n, %c, %h, %w] : !Tensor
        }
      }
    }
  }
  return
}

// ARGS:   x=(n, h, w, c), out=(n, c, h, w)
// EXPECT: out[:] = x.transpose(0, 3, 1, 2)
// CASE:   n=2, h=13, w=35, c=3
// CASE:   n=1, h=7, w=9, c=67
