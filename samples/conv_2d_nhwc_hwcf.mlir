// output += input * filter: a 2-D convolution as seven plain loops. `make demo` runs it.
// Images are batch x height x width x channels; the filter is height x width x channels x features.
!T = f32
!Tensor = memref<?x?x?x?x!T>

func.func @conv_2d_nhwc_hwcf(%input: !Tensor, %filter: !Tensor, %output: !Tensor) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %N = memref.dim %output, %c0 : !Tensor
  %OH = memref.dim %output, %c1 : !Tensor
  %OW = memref.dim %output, %c2 : !Tensor
  %F = memref.dim %output, %c3 : !Tensor
  %KH = memref.dim %filter, %c0 : !Tensor
  %KW = memref.dim %filter, %c1 : !Tensor
  %C = memref.dim %filter, %c2 : !Tensor
  affine.for %n = 0 to %N {
    affine.for %oh = 0 to %OH {
      affine.for %ow = 0 to %OW {
        affine.for %f = 0 to %F {
          affine.for %kh = 0 to %KH {
            affine.for %kw = 0 to %KW {
              affine.for %c = 0 to %C {
                %x = affine.load %input[%n, %oh + %kh, %ow + %kw, %c] : !Tensor
                %w = affine.load %filter[%kh, %kw, %c, %f] : !Tensor
                %old = affine.load %output[%n, %oh, %ow, %f] : !Tensor
                %product = arith.mulf %x, %w : !T
                %new = arith.addf %old, %product : !T
                affine.store %new, %output[%n, %oh, %ow, %f] : !Tensor
              }
            }
          }
        }
      }
    }
  }
  return
}

// ARGS:   input=(n, h + k - 1, w + k - 1, c), filter=(k, k, c, f), output=(n, h, w, f)
// EXPECT: output += convolve(input, filter)
// CASE:   n=1, h=1, w=1, c=1, f=1, k=1
// CASE:   n=2, h=5, w=7, c=3, f=17, k=3
// CASE:   n=1, h=9, w=13, c=3, f=64, k=7
// CASE:   n=1, h=14, w=29, c=67, f=65, k=3
// CASE:   n=1, h=28, w=30, c=64, f=48, k=3, fp="fast"
// CASE:   n=2, h=6, w=11, c=19, f=23, k=2, T="f64"
