// The bits of a triangular sum do not depend on how threads share the triangle around it.
// DEFINE: %{run} = weft run %s 7x90000xf32=random 7x90000xf32=random 7x7xf32=0
// RUN: rm -rf %t.one %t.two
// RUN: %{run} --threads 1 -o %t.one && %{run} --threads 2 -o %t.two
// RUN: cmp %t.one/arg2.npy %t.two/arg2.npy

func.func @f(%A: memref<7x90000xf32>, %B: memref<7x90000xf32>, %C: memref<7x7xf32>) {
  affine.for %i = 0 to 7 { affine.for %j = affine_map<(i) -> (i)>(%i) to 7 { affine.for %k = affine_map<(j) -> (j)>(%j) to 90000 {
    %a = affine.load %A[%i, %k] : memref<7x90000xf32>
    %b = affine.load %B[%j, %k] : memref<7x90000xf32>
    %p = arith.mulf %a, %b : f32
    %c = affine.load %C[%i, %j] : memref<7x7xf32>
    %s = arith.addf %c, %p : f32
    affine.store %s, %C[%i, %j] : memref<7x7xf32>
  } } }
  return
}
