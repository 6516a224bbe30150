// RUN: weft run %s 16x16xi32=random 16x5xi32=random -o %t.fast
// RUN: weft run %s -O0 16x16xi32=random 16x5xi32=random -o %t.plain
// RUN: cmp %t.fast/arg1.npy %t.plain/arg1.npy
// Each row reads the rows before it, so their sums may not wait in registers side by side.
func.func @solve(%A: memref<16x16xi32>, %B: memref<16x5xi32>) {
  affine.for %i = 0 to 16 {
    affine.for %j = 0 to 5 {
      affine.for %k = 0 to affine_map<(i) -> (i)>(%i) {
        %a = affine.load %A[%k, %i] : memref<16x16xi32>
        %b = affine.load %B[%k, %j] : memref<16x5xi32>
        %term = arith.muli %a, %b : i32
        %old = affine.load %B[%i, %j] : memref<16x5xi32>
        %new = arith.addi %old, %term : i32
        affine.store %new, %B[%i, %j] : memref<16x5xi32>
      }
    }
  }
  return
}
