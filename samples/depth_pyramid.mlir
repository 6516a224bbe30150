// One level of a depth pyramid: each texel is the farthest of a 2x2 block. Where the source's size
// is odd, the last blocks take in its extra row or column, so that no depth is lost.
!T = f32
!Image = memref<?x?x!T>
#has_extra = affine_set<(i)[extent] : (2 * i + 3 == extent)>
#has_corner = affine_set<(y, x)[H, W] : (2 * y + 3 == H, 2 * x + 3 == W)>

func.func @depth_pyramid(%source: !Image, %level: !Image) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %H = memref.dim %source, %c0 : !Image
  %W = memref.dim %source, %c1 : !Image
  %OH = memref.dim %level, %c0 : !Image
  %OW = memref.dim %level, %c1 : !Image
  affine.for %y = 0 to %OH {
    affine.for %x = 0 to %OW {
      %a = affine.load %source[2 * %y, 2 * %x] : !Image
      %b = affine.load %source[2 * %y, 2 * %x + 1] : !Image
      %c = affine.load %source[2 * %y + 1, 2 * %x] : !Image
      %d = affine.load %source[2 * %y + 1, 2 * %x + 1] : !Image
      %top = arith.maxnumf %a, %b : !T
      %bottom = arith.maxnumf %c, %d : !T
      %block = arith.maxnumf %top, %bottom : !T
      %with_column = affine.if #has_extra(%x)[%W] -> !T {
        %e = affine.load %source[2 * %y, 2 * %x + 2] : !Image
        %f = affine.load %source[2 * %y + 1, 2 * %x + 2] : !Image
        %column = arith.maxnumf %e, %f : !T
        %farthest = arith.maxnumf %block, %column : !T
        affine.yield %farthest : !T
      } else {
        affine.yield %block : !T
      }
      %with_row = affine.if #has_extra(%y)[%H] -> !T {
        %e = affine.load %source[2 * %y + 2, 2 * %x] : !Image
        %f = affine.load %source[2 * %y + 2, 2 * %x + 1] : !Image
        %row = arith.maxnumf %e, %f : !T
        %farthest = arith.maxnumf %with_column, %row : !T
        affine.yield %farthest : !T
      } else {
        affine.yield %with_column : !T
      }
      %with_corner = affine.if #has_corner(%y, %x)[%H, %W] -> !T {
        %corner = affine.load %source[2 * %y + 2, 2 * %x + 2] : !Image
        %farthest = arith.maxnumf %with_row, %corner : !T
        affine.yield %farthest : !T
      } else {
        affine.yield %with_row : !T
      }
      affine.store %with_corner, %level[%y, %x] : !Image
    }
  }
  return
}

// ARGS:   source=(h, w), level=(h // 2, w // 2)
// EXPECT: rows = np.maximum(source[0:-1:2], source[1::2])
// EXPECT: np.maximum(rows[-1], source[-1], out=rows[-1])
// EXPECT: np.maximum(rows[:, 0:-1:2], rows[:, 1::2], out=level)
// EXPECT: np.maximum(level[:, -1], rows[:, -1], out=level[:, -1])
// CASE:   h=3, w=3
// CASE:   h=18, w=64
// CASE:   h=19, w=66
// CASE:   h=131, w=259
