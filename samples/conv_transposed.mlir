// Convolutions in which each input is scattered over a window of the output.
!T = f32
!Signal = memref<?x!T>
!Image = memref<?x?x?x!T>
!Filter = memref<?x?x?x?x!T>

// Each sample adds a copy of the response, so the result is longer than the signal.
func.func @full_convolution(%x: !Signal, %h: !Signal, %y: !Signal) {
  %c0 = arith.constant 0 : index
  %N = memref.dim %x, %c0 : !Signal
  %K = memref.dim %h, %c0 : !Signal
  affine.for %i = 0 to %N {
    affine.for %k = 0 to %K {
      %sample = affine.load %x[%i] : !Signal
      %tap = affine.load %h[%k] : !Signal
      %old = affine.load %y[%i + %k] : !Signal
      %term = arith.mulf %sample, %tap : !T
      %new = arith.addf %old, %term : !T
      affine.store %new, %y[%i + %k] : !Signal
    }
  }
  return
}

// ARGS:   x=(n,), h=(k,), y=(n + k - 1,)
// EXPECT: y += np.convolve(x, h)
// CASE:   n=3, k=40
// CASE:   n=700, k=900
// CASE:   n=50021, k=13

// The layer that doubles an image's size, and the gradient of one that halves it.
func.func @transposed_conv(%input: !Image, %filter: !Filter, %output: !Image) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %H = memref.dim %input, %c0 : !Image
  %W = memref.dim %input, %c1 : !Image
  %C = memref.dim %input, %c2 : !Image
  %K = memref.dim %filter, %c0 : !Filter
  %F = memref.dim %output, %c2 : !Image
  affine.for %h = 0 to %H { affine.for %w = 0 to %W { affine.for %c = 0 to %C {
    affine.for %kh = 0 to %K { affine.for %kw = 0 to %K { affine.for %f = 0 to %F {
      %x = affine.load %input[%h, %w, %c] : !Image
      %weight = affine.load %filter[%kh, %kw, %c, %f] : !Filter
      %old = affine.load %output[2 * %h + %kh, 2 * %w + %kw, %f] : !Image
      %term = arith.mulf %x, %weight : !T
      %new = arith.addf %old, %term : !T
      affine.store %new, %output[2 * %h + %kh, 2 * %w + %kw, %f] : !Image
  }}}}}}
  return
}

// ARGS:   input=(h, w, c), filter=(k, k, c, f), output=(2 * h + k - 2, 2 * w + k - 2, f)
// EXPECT: for a, b in np.ndindex(k, k): output[a::2, b::2][:h, :w] += input @ filter[a, b]
// CASE:   h=1, w=2, c=3, f=5, k=2
// CASE:   h=9, w=11, c=5, f=19, k=3
// CASE:   h=28, w=28, c=64, f=32, k=4
