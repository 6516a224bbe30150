// RUN: weft opt --verify-each --cpu x86-64-v3 --passes=prefetch %s | FileCheck %s
// RUN: weft opt --cpu x86-64-v3 --passes=prefetch %s | mlir-opt-22 -o /dev/null
!Huge = memref<65536x1024xf32>

// CHECK-LABEL: @one_row
// CHECK:         affine.prefetch %X[%i, %j + 512], read
// CHECK-NEXT:    affine.prefetch %X[%i, %j + 528], read
// CHECK-NEXT:    affine.vector_load
func.func @one_row(%X: !Huge, %Y: memref<1024xf32>) attributes {weft.in_bounds} {
  affine.for %i = 0 to 65536 {
    affine.for %j = 0 to 1024 step 32 {
      %x = affine.vector_load %X[%i, %j] : !Huge, vector<32xf32>
      affine.vector_store %x, %Y[%j] : memref<1024xf32>, vector<32xf32>
    }
  }
  return
}

// CHECK-LABEL: @down_a_column
// CHECK-NOT:     affine.prefetch
func.func @down_a_column(%X: !Huge, %Y: memref<1024xf32>) attributes {weft.in_bounds} {
  affine.for %i = 0 to 65536 {
    %x = affine.vector_load %X[%i, 0] : !Huge, vector<32xf32>
    affine.vector_store %x, %Y[0] : memref<1024xf32>, vector<32xf32>
  }
  return
}
