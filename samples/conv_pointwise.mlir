// output += input * filter for a 1x1 filter, in the layouts of conv_2d_nhwc_hwcf.mlir.
!T = f32
!Tensor = memref<?x?x?x?x!T>
!Filter = memref<1x1x?x?x!T>

func.func @conv_pointwise(%input: !Tensor, %filter: !Filter, %output: !Tensor) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %N = memref.dim %output, %c0 : !Tensor
  %H = memref.dim %output, %c1 : !Tensor
  %W = memref.dim %output, %c2 : !Tensor
  %F = memref.dim %output, %c3 : !Tensor
  %C = memref.dim %input, %c3 : !Tensor
  affine.for %n = 0 to %N {
    affine.for %h = 0 to %H {
      affine.for %w = 0 to %W {
        affine.for %f = 0 to %F {
          affine.for %c = 0 to %C {
            %x = affine.load %input[%n, %h, %w, %c] : !Tensor
            %weight = affine.load %filter[0, 0, %c, %f] : !Filter
            %old = affine.load %output[%n, %h, %w, %f] : !Tensor
            %product = arith.mulf %x, %weight : !T
            %new = arith.addf %old, %product : !T
            affine.store %new, %output[%n, %h, %w, %f] : !Tensor
          }
        }
      }
    }
  }
  return
}

// ARGS:   input=(n, h, w, c), filter=(1, 1, c, f), output=(n, h, w, f)
// EXPECT: output += input @ filter[0, 0]
// CASE:   n=1, h=1, w=1, c=1, f=1
// CASE:   n=2, h=7, w=7, c=33, f=47
// CASE:   n=1, h=13, w=15, c=515, f=130
// CASE:   n=3, h=2, w=5, c=9, f=13, T="f64"
