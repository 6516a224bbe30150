// output += input * filter in other layouts and ranks. The names give the order of the axes: n for
// the batch, d, h and w for space, c for input channels and f for output features.
!T = f32
!Rank3 = memref<?x?x?x!T>
!Rank4 = memref<?x?x?x?x!T>
!Rank5 = memref<?x?x?x?x?x!T>

func.func @conv_1d_nwc_wcf(%input: !Rank3, %filter: !Rank3, %output: !Rank3) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %N = memref.dim %output, %c0 : !Rank3
  %OW = memref.dim %output, %c1 : !Rank3
  %F = memref.dim %output, %c2 : !Rank3
  %KW = memref.dim %filter, %c0 : !Rank3
  %C = memref.dim %filter, %c1 : !Rank3
  affine.for %n = 0 to %N {
    affine.for %ow = 0 to %OW {
      affine.for %f = 0 to %F {
        affine.for %kw = 0 to %KW {
          affine.for %c = 0 to %C {
            %x = affine.load %input[%n, %ow + %kw, %c] : !Rank3
            %w = affine.load %filter[%kw, %c, %f] : !Rank3
            %old = affine.load %output[%n, %ow, %f] : !Rank3
            %product = arith.mulf %x, %w : !T
            %new = arith.addf %old, %product : !T
            affine.store %new, %output[%n, %ow, %f] : !Rank3
          }
        }
      }
    }
  }
  return
}

// ARGS:   input=(n, w + k - 1, c), filter=(k, c, f), output=(n, w, f)
// EXPECT: output += convolve(input, filter)
// CASE:   n=2, w=259, c=1, f=1, k=9
// CASE:   n=3, w=101, c=35, f=49, k=5

func.func @conv_2d_nhwc_fhwc(%input: !Rank4, %filter: !Rank4, %output: !Rank4) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %N = memref.dim %output, %c0 : !Rank4
  %OH = memref.dim %output, %c1 : !Rank4
  %OW = memref.dim %output, %c2 : !Rank4
  %F = memref.dim %output, %c3 : !Rank4
  %KH = memref.dim %filter, %c1 : !Rank4
  %KW = memref.dim %filter, %c2 : !Rank4
  %C = memref.dim %filter, %c3 : !Rank4
  affine.for %n = 0 to %N {
    affine.for %oh = 0 to %OH {
      affine.for %ow = 0 to %OW {
        affine.for %f = 0 to %F {
          affine.for %kh = 0 to %KH {
            affine.for %kw = 0 to %KW {
              affine.for %c = 0 to %C {
                %x = affine.load %input[%n, %oh + %kh, %ow + %kw, %c] : !Rank4
                %w = affine.load %filter[%f, %kh, %kw, %c] : !Rank4
                %old = affine.load %output[%n, %oh, %ow, %f] : !Rank4
                %product = arith.mulf %x, %w : !T
                %new = arith.addf %old, %product : !T
                affine.store %new, %output[%n, %oh, %ow, %f] : !Rank4
              }
            }
          }
        }
      }
    }
  }
  return
}

// ARGS:   input=(n, h + k - 1, w + k - 1, c), filter=(f, k, k, c), output=(n, h, w, f)
// EXPECT: output += convolve(input, filter.transpose(1, 2, 3, 0))
// CASE:   n=2, h=3, w=5, c=3, f=7, k=2
// CASE:   n=1, h=13, w=15, c=35, f=49, k=3

func.func @conv_2d_nchw_fchw(%input: !Rank4, %filter: !Rank4, %output: !Rank4) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %N = memref.dim %output, %c0 : !Rank4
  %F = memref.dim %output, %c1 : !Rank4
  %OH = memref.dim %output, %c2 : !Rank4
  %OW = memref.dim %output, %c3 : !Rank4
  %C = memref.dim %filter, %c1 : !Rank4
  %KH = memref.dim %filter, %c2 : !Rank4
  %KW = memref.dim %filter, %c3 : !Rank4
  affine.for %n = 0 to %N {
    affine.for %f = 0 to %F {
      affine.for %oh = 0 to %OH {
        affine.for %ow = 0 to %OW {
          affine.for %c = 0 to %C {
            affine.for %kh = 0 to %KH {
              affine.for %kw = 0 to %KW {
                %x = affine.load %input[%n, %c, %oh + %kh, %ow + %kw] : !Rank4
                %w = affine.load %filter[%f, %c, %kh, %kw] : !Rank4
                %old = affine.load %output[%n, %f, %oh, %ow] : !Rank4
                %product = arith.mulf %x, %w : !T
                %new = arith.addf %old, %product : !T
                affine.store %new, %output[%n, %f, %oh, %ow] : !Rank4
              }
            }
          }
        }
      }
    }
  }
  return
}

// ARGS:   input=(n, c, h + k - 1, w + k - 1), filter=(f, c, k, k), output=(n, f, h, w)
// EXPECT: nhwf = convolve(input.transpose(0, 2, 3, 1), filter.transpose(2, 3, 1, 0))
// EXPECT: output += nhwf.transpose(0, 3, 1, 2)
// CASE:   n=2, h=7, w=7, c=19, f=35, k=1
// CASE:   n=1, h=13, w=37, c=35, f=25, k=3

func.func @conv_3d_ndhwc_dhwcf(%input: !Rank5, %filter: !Rank5, %output: !Rank5) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %N = memref.dim %output, %c0 : !Rank5
  %OD = memref.dim %output, %c1 : !Rank5
  %OH = memref.dim %output, %c2 : !Rank5
  %OW = memref.dim %output, %c3 : !Rank5
  %F = memref.dim %output, %c4 : !Rank5
  %KD = memref.dim %filter, %c0 : !Rank5
  %KH = memref.dim %filter, %c1 : !Rank5
  %KW = memref.dim %filter, %c2 : !Rank5
  %C = memref.dim %filter, %c3 : !Rank5
  affine.for %n = 0 to %N {
    affine.for %od = 0 to %OD {
      affine.for %oh = 0 to %OH {
        affine.for %ow = 0 to %OW {
          affine.for %f = 0 to %F {
            affine.for %kd = 0 to %KD {
              affine.for %kh = 0 to %KH {
                affine.for %kw = 0 to %KW {
                  affine.for %c = 0 to %C {
                    %x = affine.load %input[%n, %od + %kd, %oh + %kh, %ow + %kw, %c] : !Rank5
                    %w = affine.load %filter[%kd, %kh, %kw, %c, %f] : !Rank5
                    %old = affine.load %output[%n, %od, %oh, %ow, %f] : !Rank5
                    %product = arith.mulf %x, %w : !T
                    %new = arith.addf %old, %product : !T
                    affine.store %new, %output[%n, %od, %oh, %ow, %f] : !Rank5
                  }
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

// ARGS:   input=(n, d + 1, h + 2, w + 2, c), filter=(2, 3, 3, c, f), output=(n, d, h, w, f)
// EXPECT: output += convolve(input, filter)
// CASE:   n=2, d=3, h=5, w=13, c=9, f=33
