// A guard compares addresses, but hands them to nobody: it needs no help from the support library.
// RUN: weft compile %s -o %t.ll
// RUN: FileCheck %s --implicit-check-not=@weft_share < %t.ll
// CHECK: ptrtoint
func.func @shift(%A: memref<?xf32>, %B: memref<?xf32>) {
  affine.for %i = 0 to 64 {
    %x = affine.load %A[%i + 1] : memref<?xf32>
    affine.store %x, %B[%i] : memref<?xf32>
  }
  return
}
