// NHWC convolutions with strides, dilation, padding and groups. Bind the scalars to make the
// subscripts affine: -D arg3=2 compiles for a stride of 2.
!T = f32
!Tensor = memref<?x?x?x?x!T>
!Planes = memref<?x?x?x!T>
!Groups = memref<?x?x?x?x?x!T>
#inside = affine_set<(h, w)[H, W] : (h >= 0, h <= H - 1, w >= 0, w <= W - 1)>
#tap = affine_map<(out, k)[stride, pad] -> (out * stride + k - pad)>
#dilated_tap = affine_map<(out, k)[stride, dilation] -> (out * stride + k * dilation)>
#with_border = affine_map<()[extent, pad] -> (extent + 2 * pad)>

func.func @conv_strided(%input: !Tensor, %filter: !Tensor, %output: !Tensor, %stride: index,
                        %dilation: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : !T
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
          affine.store %zero, %output[%n, %oh, %ow, %f] : !Tensor
          affine.for %kh = 0 to %KH {
            affine.for %kw = 0 to %KW {
              affine.for %c = 0 to %C {
                %ih = affine.apply #dilated_tap(%oh, %kh)[%stride, %dilation]
                %iw = affine.apply #dilated_tap(%ow, %kw)[%stride, %dilation]
                %x = affine.load %input[%n, %ih, %iw, %c] : !Tensor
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

// ARGS:   input=(n, *[(e - 1) * stride + (k - 1) * dilation + 1 for e in (h, w)], c),
// ARGS:   filter=(k, k, c, f), output=(n, h, w, f)
// EXPECT: output = convolve(input, filter, stride, dilation)
// CASE:   n=1, h=11, w=13, c=3, f=64, k=7, stride=2, dilation=1
// CASE:   n=2, h=7, w=7, c=67, f=35, k=1, stride=2, dilation=1
// CASE:   n=1, h=9, w=14, c=19, f=33, k=3, stride=1, dilation=2

// Zero padding, by skipping the taps that fall outside the image.
func.func @conv_padded(%input: !Tensor, %filter: !Tensor, %output: !Tensor, %stride: index,
                       %pad: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : !T
  %N = memref.dim %input, %c0 : !Tensor
  %H = memref.dim %input, %c1 : !Tensor
  %W = memref.dim %input, %c2 : !Tensor
  %C = memref.dim %input, %c3 : !Tensor
  %OH = memref.dim %output, %c1 : !Tensor
  %OW = memref.dim %output, %c2 : !Tensor
  %F = memref.dim %output, %c3 : !Tensor
  %KH = memref.dim %filter, %c0 : !Tensor
  %KW = memref.dim %filter, %c1 : !Tensor
  affine.for %n = 0 to %N {
    affine.for %oh = 0 to %OH {
      affine.for %ow = 0 to %OW {
        affine.for %f = 0 to %F {
          affine.store %zero, %output[%n, %oh, %ow, %f] : !Tensor
          affine.for %kh = 0 to %KH {
            affine.for %kw = 0 to %KW {
              %ih = affine.apply #tap(%oh, %kh)[%stride, %pad]
              %iw = affine.apply #tap(%ow, %kw)[%stride, %pad]
              affine.if #inside(%ih, %iw)[%H, %W] {
                affine.for %c = 0 to %C {
                  %x = affine.load %input[%n, %ih, %iw, %c] : !Tensor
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
  }
  return
}

// ARGS:   input=(n, h, w, c), filter=(k, k, c, f),
// ARGS:   output=(n, *[(e + 2 * pad - k) // stride + 1 for e in (h, w)], f)
// EXPECT: output = convolve(input, filter, stride, pad=pad)
// CASE:   n=2, h=1, w=2, c=5, f=9, k=3, stride=1, pad=1
// CASE:   n=1, h=14, w=15, c=35, f=49, k=3, stride=1, pad=1
// CASE:   n=1, h=22, w=27, c=3, f=32, k=7, stride=2, pad=3

// Zero padding, by copying the image into a larger one.
func.func @conv_padded_copy(%input: !Tensor, %filter: !Tensor, %output: !Tensor, %pad: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : !T
  %N = memref.dim %input, %c0 : !Tensor
  %H = memref.dim %input, %c1 : !Tensor
  %W = memref.dim %input, %c2 : !Tensor
  %C = memref.dim %input, %c3 : !Tensor
  %PH = affine.apply #with_border()[%H, %pad]
  %PW = affine.apply #with_border()[%W, %pad]
  %padded = memref.alloc(%N, %PH, %PW, %C) : !Tensor
  affine.for %n = 0 to %N {
    affine.for %h = 0 to %PH {
      affine.for %w = 0 to %PW {
        affine.for %c = 0 to %C {
          affine.store %zero, %padded[%n, %h, %w, %c] : !Tensor
        }
      }
    }
  }
  affine.for %n = 0 to %N {
    affine.for %h = 0 to %H {
      affine.for %w = 0 to %W {
        affine.for %c = 0 to %C {
          %x = affine.load %input[%n, %h, %w, %c] : !Tensor
          affine.store %x, %padded[%n, %h + symbol(%pad), %w + symbol(%pad), %c] : !Tensor
        }
      }
    }
  }
  func.call @conv_strided(%padded, %filter, %output, %c1, %c1)
      : (!Tensor, !Tensor, !Tensor, index, index) -> ()
  memref.dealloc %padded : !Tensor
  return
}

// ARGS:   input=(n, h, w, c), filter=(2 * pad + 1, 2 * pad + 1, c, f), output=(n, h, w, f)
// EXPECT: output = convolve(input, filter, pad=pad)
// CASE:   n=2, h=9, w=13, c=19, f=33, pad=1

// Each of G groups of channels has filters of its own.
func.func @conv_grouped(%input: !Groups, %filter: !Groups, %output: !Groups) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %N = memref.dim %output, %c0 : !Groups
  %OH = memref.dim %output, %c1 : !Groups
  %OW = memref.dim %output, %c2 : !Groups
  %G = memref.dim %output, %c3 : !Groups
  %F = memref.dim %output, %c4 : !Groups
  %KH = memref.dim %filter, %c0 : !Groups
  %KW = memref.dim %filter, %c1 : !Groups
  %C = memref.dim %filter, %c3 : !Groups
  affine.for %n = 0 to %N {
    affine.for %oh = 0 to %OH {
      affine.for %ow = 0 to %OW {
        affine.for %g = 0 to %G {
          affine.for %f = 0 to %F {
            affine.for %kh = 0 to %KH {
              affine.for %kw = 0 to %KW {
                affine.for %c = 0 to %C {
                  %x = affine.load %input[%n, %oh + %kh, %ow + %kw, %g, %c] : !Groups
                  %w = affine.load %filter[%kh, %kw, %g, %c, %f] : !Groups
                  %old = affine.load %output[%n, %oh, %ow, %g, %f] : !Groups
                  %product = arith.mulf %x, %w : !T
                  %new = arith.addf %old, %product : !T
                  affine.store %new, %output[%n, %oh, %ow, %g, %f] : !Groups
                }
              }
            }
          }
        }
      }
    }
  }
  return
}

// ARGS:   input=(n, h + 2, w + 2, g, c), filter=(3, 3, g, c, f), output=(n, h, w, g, f)
// EXPECT: for i in range(g):
// EXPECT:     output[:, :, :, i] += convolve(input[:, :, :, i], filter[:, :, i])
// CASE:   n=1, h=7, w=9, g=8, c=4, f=4
// CASE:   n=2, h=5, w=13, g=3, c=17, f=19

// Each channel has one filter of its own.
func.func @conv_depthwise(%input: !Tensor, %filter: !Planes, %output: !Tensor, %stride: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : !T
  %N = memref.dim %output, %c0 : !Tensor
  %OH = memref.dim %output, %c1 : !Tensor
  %OW = memref.dim %output, %c2 : !Tensor
  %C = memref.dim %output, %c3 : !Tensor
  %KH = memref.dim %filter, %c0 : !Planes
  %KW = memref.dim %filter, %c1 : !Planes
  affine.for %n = 0 to %N {
    affine.for %oh = 0 to %OH {
      affine.for %ow = 0 to %OW {
        affine.for %c = 0 to %C {
          affine.store %zero, %output[%n, %oh, %ow, %c] : !Tensor
          affine.for %kh = 0 to %KH {
            affine.for %kw = 0 to %KW {
              %x = affine.load %input[%n, %oh * symbol(%stride) + %kh,
                                      %ow * symbol(%stride) + %kw, %c] : !Tensor
              %w = affine.load %filter[%kh, %kw, %c] : !Planes
              %old = affine.load %output[%n, %oh, %ow, %c] : !Tensor
              %product = arith.mulf %x, %w : !T
              %new = arith.addf %old, %product : !T
              affine.store %new, %output[%n, %oh, %ow, %c] : !Tensor
            }
          }
        }
      }
    }
  }
  return
}

// ARGS:   input=(n, (h - 1) * stride + k, (w - 1) * stride + k, c), filter=(k, k, c),
// ARGS:   output=(n, h, w, c)
// EXPECT: output = np.einsum("nhwcij,ijc->nhwc", windows(input, (k, k), stride), filter)
// CASE:   n=2, h=5, w=7, c=3, k=5, stride=1
// CASE:   n=1, h=29, w=27, c=97, k=3, stride=1
// CASE:   n=1, h=7, w=13, c=40, k=3, stride=2
