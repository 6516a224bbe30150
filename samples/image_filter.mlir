// output += image * filter on one channel: as plain loops, and vectorised by hand.
!T = f32
!Image = memref<?x?x!T>
!Strip = vector<256x!T>
!Mask = vector<256xi1>
#remaining = affine_map<(start)[width] -> (width - start)>
#plus = affine_map<(a, b) -> (a + b)>

func.func @image_filter(%image: !Image, %filter: !Image, %output: !Image) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %OH = memref.dim %output, %c0 : !Image
  %OW = memref.dim %output, %c1 : !Image
  %KH = memref.dim %filter, %c0 : !Image
  %KW = memref.dim %filter, %c1 : !Image
  affine.for %oh = 0 to %OH {
    affine.for %ow = 0 to %OW {
      affine.for %kh = 0 to %KH {
        affine.for %kw = 0 to %KW {
          %x = affine.load %image[%oh + %kh, %ow + %kw] : !Image
          %w = affine.load %filter[%kh, %kw] : !Image
          %old = affine.load %output[%oh, %ow] : !Image
          %product = arith.mulf %x, %w : !T
          %new = arith.addf %old, %product : !T
          affine.store %new, %output[%oh, %ow] : !Image
        }
      }
    }
  }
  return
}

// ARGS:   image=(h + k - 1, w + k - 1), filter=(k, k), output=(h, w)
// EXPECT: output += convolve(image[None, :, :, None], filter[:, :, None, None])[0, :, :, 0]
// CASE:   h=5, w=7, k=3
// CASE:   h=131, w=259, k=5

// One coefficient multiplies 256 pixels at a time, as in conv_cbsm.mlir.
func.func @image_filter_cbsm(%image: !Image, %filter: !Image, %output: !Image) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<0.0> : !Strip
  %OH = memref.dim %output, %c0 : !Image
  %OW = memref.dim %output, %c1 : !Image
  %KH = memref.dim %filter, %c0 : !Image
  %KW = memref.dim %filter, %c1 : !Image
  affine.for %oh = 0 to %OH {
    affine.for %kh = 0 to %KH {
      affine.for %kw = 0 to %KW {
        affine.for %ow = 0 to %OW step 256 {
          %ih = affine.apply #plus(%oh, %kh)
          %iw = affine.apply #plus(%ow, %kw)
          %left = affine.apply #remaining(%ow)[%OW]
          %mask = vector.create_mask %left : !Mask
          %coefficient = affine.load %filter[%kh, %kw] : !Image
          %w = vector.broadcast %coefficient : !T to !Strip
          %x = vector.maskedload %image[%ih, %iw], %mask, %zeros
              : !Image, !Mask, !Strip into !Strip
          %old = vector.maskedload %output[%oh, %ow], %mask, %zeros
              : !Image, !Mask, !Strip into !Strip
          %new = vector.fma %x, %w, %old : !Strip
          vector.maskedstore %output[%oh, %ow], %mask, %new : !Image, !Mask, !Strip
        }
      }
    }
  }
  return
}

// ARGS:   image=(h + k - 1, w + k - 1), filter=(k, k), output=(h, w)
// EXPECT: output += convolve(image[None, :, :, None], filter[:, :, None, None])[0, :, :, 0]
// CASE:   h=5, w=7, k=3
// CASE:   h=13, w=515, k=3
