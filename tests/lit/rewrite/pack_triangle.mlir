// The copy of a triangle starts partway through a vector, so its last store must keep its mask.
// DEFINE: %{run} = weft run %s 500x500xi32=random 500x500xi32=random 500x500xi32=0 500
// RUN: %{run} -O0 > %t
// RUN: %{run} | diff %t -

func.func @up(%A: memref<?x?xi32>, %B: memref<?x?xi32>, %C: memref<?x?xi32>, %n: index) {
  affine.for %i = 0 to %n { affine.for %j = 0 to %n { affine.for %k = 0 to affine_map<(j) -> (j + 1)>(%j) {
    %a = affine.load %A[%i, %k] : memref<?x?xi32>
    %b = affine.load %B[%k, %j] : memref<?x?xi32>
    %p = arith.muli %a, %b : i32
    %c = affine.load %C[%i, %j] : memref<?x?xi32>
    %s = arith.addi %c, %p : i32
    affine.store %s, %C[%i, %j] : memref<?x?xi32>
  } } }
  return
}
