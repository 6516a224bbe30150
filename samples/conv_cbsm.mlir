// conv_2d_nhwc_hwcf.mlir vectorised by hand, by coefficient broadcasting with strip mining (CB-SM):
// one coefficient of the filter multiplies 256 pixels of a row at a time, and a mask cuts the last
// strip short.
!T = f32
!Tensor = memref<?x?x?x?x!T>
!Strip = vector<256x!T>
#along_row = affine_map<(n, h, w, c) -> (w)>
#strips = affine_map<()[width] -> (width ceildiv 256)>
#strip_start = affine_map<(strip) -> (strip * 256)>
#remaining = affine_map<(start)[width] -> (width - start)>
#plus = affine_map<(a, b) -> (a + b)>

func.func @conv_cbsm(%input: !Tensor, %filter: !Tensor, %output: !Tensor) {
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
    affine.for %f = 0 to %F {
      affine.for %c = 0 to %C {
        affine.for %oh = 0 to %OH {
          affine.for %kh = 0 to %KH {
            affine.for %kw = 0 to %KW {
              affine.for %strip = 0 to #strips()[%OW] {
                %ow = affine.apply #strip_start(%strip)
                %ih = affine.apply #plus(%oh, %kh)
                %iw = affine.apply #plus(%ow, %kw)
                %left = affine.apply #remaining(%ow)[%OW]
                %mask = vector.create_mask %left : vector<256xi1>
                %coefficient = affine.load %filter[%kh, %kw, %c, %f] : !Tensor
                %w = vector.broadcast %coefficient : !T to !Strip
                %x = vector.transfer_read %input[%n, %ih, %iw, %c], %zero, %mask
                    {permutation_map = #along_row} : !Tensor, !Strip
                %old = vector.transfer_read %output[%n, %oh, %ow, %f], %zero, %mask
                    {permutation_map = #along_row} : !Tensor, !Strip
                %new = vector.fma %x, %w, %old : !Strip
                vector.transfer_write %new, %output[%n, %oh, %ow, %f], %mask
                    {permutation_map = #along_row} : !Strip, !Tensor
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
// CASE:   n=2, h=3, w=7, c=3, f=17, k=3
// CASE:   n=1, h=2, w=256, c=2, f=3, k=1
// CASE:   n=1, h=3, w=259, c=9, f=33, k=3
