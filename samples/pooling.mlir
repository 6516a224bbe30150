// Pooling of NHWC images over square windows. -D arg2=3 -D arg3=2 is 3x3 with a stride of 2.
!T = f32
!Tensor = memref<?x?x?x?x!T>
#tap = affine_map<(out, k)[stride] -> (out * stride + k)>

func.func @max_pool(%input: !Tensor, %output: !Tensor, %size: index, %stride: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : !T
  %minus_one = arith.constant -1.0 : !T
  %lowest = arith.divf %minus_one, %zero : !T
  %N = memref.dim %output, %c0 : !Tensor
  %OH = memref.dim %output, %c1 : !Tensor
  %OW = memref.dim %output, %c2 : !Tensor
  %C = memref.dim %output, %c3 : !Tensor
  affine.for %n = 0 to %N {
    affine.for %oh = 0 to %OH {
      affine.for %ow = 0 to %OW {
        affine.for %c = 0 to %C {
          affine.store %lowest, %output[%n, %oh, %ow, %c] : !Tensor
          affine.for %kh = 0 to %size {
            affine.for %kw = 0 to %size {
              %ih = affine.apply #tap(%oh, %kh)[%stride]
              %iw = affine.apply #tap(%ow, %kw)[%stride]
              %x = affine.load %input[%n, %ih, %iw, %c] : !Tensor
              %old = affine.load %output[%n, %oh, %ow, %c] : !Tensor
              %new = arith.maximumf %old, %x : !T
              affine.store %new, %output[%n, %oh, %ow, %c] : !Tensor
            }
          }
        }
      }
    }
  }
  return
}

// ARGS:   input=(n, (h - 1) * stride + size, (w - 1) * stride + size, c), output=(n, h, w, c)
// EXPECT: np.max(windows(input, (size, size), stride), axis=(4, 5), out=output)
// CASE:   n=2, h=13, w=15, c=67, size=3, stride=2
// CASE:   n=1, h=9, w=67, c=1, size=2, stride=2

func.func @average_pool(%input: !Tensor, %output: !Tensor, %size: index, %stride: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : !T
  %side = arith.index_cast %size : index to i64
  %taps = arith.muli %side, %side : i64
  %count = arith.sitofp %taps : i64 to !T
  %N = memref.dim %output, %c0 : !Tensor
  %OH = memref.dim %output, %c1 : !Tensor
  %OW = memref.dim %output, %c2 : !Tensor
  %C = memref.dim %output, %c3 : !Tensor
  affine.for %n = 0 to %N {
    affine.for %oh = 0 to %OH {
      affine.for %ow = 0 to %OW {
        affine.for %c = 0 to %C {
          %total = affine.for %kh = 0 to %size iter_args(%above = %zero) -> !T {
            %with_row = affine.for %kw = 0 to %size iter_args(%sum = %above) -> !T {
              %ih = affine.apply #tap(%oh, %kh)[%stride]
              %iw = affine.apply #tap(%ow, %kw)[%stride]
              %x = affine.load %input[%n, %ih, %iw, %c] : !Tensor
              %next = arith.addf %sum, %x : !T
              affine.yield %next : !T
            }
            affine.yield %with_row : !T
          }
          %mean = arith.divf %total, %count : !T
          affine.store %mean, %output[%n, %oh, %ow, %c] : !Tensor
        }
      }
    }
  }
  return
}

// ARGS:   input=(n, (h - 1) * stride + size, (w - 1) * stride + size, c), output=(n, h, w, c)
// EXPECT: np.mean(windows(input, (size, size), stride), axis=(4, 5), out=output)
// CASE:   n=2, h=1, w=1, c=131, size=7, stride=1
// CASE:   n=1, h=9, w=35, c=3, size=2, stride=2
