// Sharpens an image: blurs it along each axis, and adds what the blur took away, where that is large.
!T = f32
!Image = memref<?x?x!T>

// The output is 4 rows and 4 columns smaller than the input.
func.func @unsharp(%input: !Image, %taps: memref<5x!T>, %output: !Image) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : !T
  %threshold = arith.constant 0.125 : !T
  %Rows = memref.dim %input, %c0 : !Image
  %H = memref.dim %output, %c0 : !Image
  %W = memref.dim %output, %c1 : !Image
  %across = memref.alloc(%Rows, %W) : !Image
  %blurred = memref.alloc(%H, %W) : !Image
  affine.for %y = 0 to %Rows {
    affine.for %x = 0 to %W {
      %mean = affine.for %k = 0 to 5 iter_args(%sum = %zero) -> !T {
        %pixel = affine.load %input[%y, %x + %k] : !Image
        %tap = affine.load %taps[%k] : memref<5x!T>
        %next = math.fma %pixel, %tap, %sum : !T
        affine.yield %next : !T
      }
      affine.store %mean, %across[%y, %x] : !Image
    }
  }
  affine.for %y = 0 to %H {
    affine.for %x = 0 to %W {
      %mean = affine.for %k = 0 to 5 iter_args(%sum = %zero) -> !T {
        %pixel = affine.load %across[%y + %k, %x] : !Image
        %tap = affine.load %taps[%k] : memref<5x!T>
        %next = math.fma %pixel, %tap, %sum : !T
        affine.yield %next : !T
      }
      affine.store %mean, %blurred[%y, %x] : !Image
    }
  }
  affine.for %y = 0 to %H {
    affine.for %x = 0 to %W {
      %pixel = affine.load %input[%y + 2, %x + 2] : !Image
      %soft = affine.load %blurred[%y, %x] : !Image
      %detail = arith.subf %pixel, %soft : !T
      %size = math.absf %detail : !T
      %is_edge = arith.cmpf ogt, %size, %threshold : !T
      %sharp = arith.addf %pixel, %detail : !T
      %result = arith.select %is_edge, %sharp, %pixel : !T
      affine.store %result, %output[%y, %x] : !Image
    }
  }
  memref.dealloc %across : !Image
  memref.dealloc %blurred : !Image
  return
}

// ARGS:   input=integers(0, 16, (h + 4, w + 4)) / 16, taps=np.array([1, 4, 6, 4, 1]) / 16, output=(h, w)
// EXPECT: across = sum(taps[k] * input[:, k : k + w] for k in range(5))
// EXPECT: detail = input[2:-2, 2:-2] - sum(taps[k] * across[k : k + h] for k in range(5))
// EXPECT: output = input[2:-2, 2:-2] + detail * (abs(detail) > 0.125)
// CASE:   h=1, w=2
// CASE:   h=131, w=263
