// Filters whose subscripts are bent at the edges of an array.
!T = f32
!Image = memref<?x?x!T>
!Signal = memref<?x!T>

// A filter of odd size, centred on each pixel. Pixels past an edge repeat the nearest one.
func.func @clamped_filter(%image: !Image, %w: !Image, %out: !Image) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %H = memref.dim %image, %c0 : !Image
  %W = memref.dim %image, %c1 : !Image
  %K = memref.dim %w, %c0 : !Image
  %last_row = arith.subi %H, %c1 : index
  %last_column = arith.subi %W, %c1 : index
  affine.for %i = 0 to %H {
    affine.for %j = 0 to %W {
      affine.for %a = 0 to %K {
        affine.for %b = 0 to %K {
          %y = affine.apply affine_map<(i, a)[k] -> (i + a - k floordiv 2)>(%i, %a)[%K]
          %x = affine.apply affine_map<(j, b)[k] -> (j + b - k floordiv 2)>(%j, %b)[%K]
          %y0 = arith.maxsi %y, %c0 : index
          %x0 = arith.maxsi %x, %c0 : index
          %row = arith.minsi %y0, %last_row : index
          %column = arith.minsi %x0, %last_column : index
          %pixel = memref.load %image[%row, %column] : !Image
          %weight = affine.load %w[%a, %b] : !Image
          %old = affine.load %out[%i, %j] : !Image
          %term = arith.mulf %pixel, %weight : !T
          %new = arith.addf %old, %term : !T
          affine.store %new, %out[%i, %j] : !Image
        }
      }
    }
  }
  return
}

// ARGS:   image=(h, n), w=(k, k), out=(h, n)
// EXPECT: out += np.einsum("ijab,ab->ij", np.lib.stride_tricks.sliding_window_view(
// EXPECT:     np.pad(image, k // 2, "edge"), (k, k)), w)
// CASE:   h=2, n=3, k=5
// CASE:   h=270, n=481, k=5

// A step of diffusion round a ring.
func.func @periodic_step(%u: !Signal, %next: !Signal) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %N = memref.dim %u, %c0 : !Signal
  affine.for %i = 0 to %N {
    %after = arith.addi %i, %c1 : index
    %round = arith.addi %i, %N : index
    %before = arith.subi %round, %c1 : index
    %left = arith.remsi %before, %N : index
    %right = arith.remsi %after, %N : index
    %a = memref.load %u[%left] : !Signal
    %b = memref.load %u[%right] : !Signal
    %sum = arith.addf %a, %b : !T
    affine.store %sum, %next[%i] : !Signal
  }
  return
}

// ARGS:   u=(n,), next=(n,)
// EXPECT: next = np.roll(u, 1) + np.roll(u, -1)
// CASE:   n=1
// CASE:   n=2
// CASE:   n=50021

// The same, with the first and last samples mirrored.
func.func @mirrored_step(%u: !Signal, %next: !Signal) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %N = memref.dim %u, %c0 : !Signal
  affine.for %i = 0 to %N {
    %before = arith.subi %i, %c1 : index
    %after = arith.addi %i, %c1 : index
    %is_first = arith.cmpi eq, %i, %c0 : index
    %has_next = arith.cmpi slt, %after, %N : index
    %left = arith.select %is_first, %after, %before : index
    %right = arith.select %has_next, %after, %before : index
    %a = memref.load %u[%left] : !Signal
    %b = memref.load %u[%right] : !Signal
    %sum = arith.addf %a, %b : !T
    affine.store %sum, %next[%i] : !Signal
  }
  return
}

// ARGS:   u=(n,), next=(n,)
// EXPECT: next = np.convolve(np.pad(u, 1, "reflect"), [1, 0, 1], "valid")
// CASE:   n=2
// CASE:   n=50021
