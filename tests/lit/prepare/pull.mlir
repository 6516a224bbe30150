// RUN: weft opt --passes=pull %s | FileCheck %s
// RUN: weft opt --passes=pull --fp=strict %s | FileCheck %s --check-prefix=STRICT

// CHECK-LABEL: @scattered
// CHECK:       affine.for %i = 0 to 104
// CHECK:       affine.if
// CHECK:       affine.load %X[%i + %k - 4]
// CHECK:       affine.store {{.*}}, %Y[%i]
// STRICT-NOT:  affine.if
func.func @scattered(%X: memref<100xf32> {llvm.noalias}, %Y: memref<104xf32> {llvm.noalias})
    attributes {weft.in_bounds} {
  affine.for %i = 0 to 100 {
    affine.for %k = 0 to 5 {
      %x = affine.load %X[%i] : memref<100xf32>
      %old = affine.load %Y[%i + %k] : memref<104xf32>
      %new = arith.addf %old, %x : f32
      affine.store %new, %Y[%i + %k] : memref<104xf32>
    }
  }
  return
}

// The terms are read from the sums.
// CHECK-LABEL: @fed_back
// CHECK-NOT:   affine.if
func.func @fed_back(%Y: memref<104xf32> {llvm.noalias}) attributes {weft.in_bounds} {
  affine.for %i = 0 to 100 {
    affine.for %k = 0 to 5 {
      %x = affine.load %Y[%i] : memref<104xf32>
      %old = affine.load %Y[%i + %k] : memref<104xf32>
      %new = arith.addf %old, %x : f32
      affine.store %new, %Y[%i + %k] : memref<104xf32>
    }
  }
  return
}
