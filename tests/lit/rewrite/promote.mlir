// RUN: weft opt --verify-each --passes=promote %s | FileCheck %s

// CHECK-LABEL: @total
// CHECK-NEXT:    affine.load %C[0]
// CHECK-NEXT:    affine.for {{.*}} iter_args
// CHECK-NOT:       affine.store
// CHECK:           affine.yield
// CHECK:         affine.store
func.func @total(%A: memref<64xf32> {llvm.noalias}, %C: memref<1xf32>) {
  affine.for %k = 0 to 64 {
    %x = affine.load %A[%k] : memref<64xf32>
    %c = affine.load %C[0] : memref<1xf32>
    %s = arith.addf %c, %x : f32
    affine.store %s, %C[0] : memref<1xf32>
  }
  return
}

// CHECK-LABEL: @may_not_run
// CHECK:         affine.if
// CHECK-NEXT:      affine.load %C[0]
// CHECK:         affine.for {{.*}} iter_args
// CHECK:         affine.if
// CHECK-NEXT:      affine.store
func.func @may_not_run(%C: memref<?xf32>, %n: index) {
  affine.for %k = 0 to %n {
    %c = affine.load %C[0] : memref<?xf32>
    %s = arith.addf %c, %c : f32
    affine.store %s, %C[0] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @may_overlap
// CHECK-NOT:     iter_args
func.func @may_overlap(%A: memref<64xf32>, %C: memref<1xf32>) {
  affine.for %k = 0 to 64 {
    %x = affine.load %A[%k] : memref<64xf32>
    affine.store %x, %C[0] : memref<1xf32>
  }
  return
}
