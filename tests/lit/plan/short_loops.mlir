// RUN: weft run %s --fp=strict 21x11xf32=random 2x2xf32=random -o %t.fast
// RUN: weft run %s -O0 21x11xf32=random 2x2xf32=random -o %t.plain
// RUN: cmp %t.fast/arg0.npy %t.plain/arg0.npy
// Both inner loops are short enough to be written out, but they may not change places.
func.func @in_place(%A: memref<21x11xf32>, %B: memref<2x2xf32>) {
  affine.for %i = 0 to 3 {
    affine.for %j = 0 to 2 {
      affine.for %k = 0 to 2 {
        %a = affine.load %A[%i, %k] : memref<21x11xf32>
        %b = affine.load %B[%k, %j] : memref<2x2xf32>
        %term = arith.mulf %a, %b : f32
        %old = affine.load %A[%i, %j] : memref<21x11xf32>
        %new = arith.addf %old, %term : f32
        affine.store %new, %A[%i, %j] : memref<21x11xf32>
      }
    }
  }
  return
}
