// RUN: weft opt --verify-each --threads 2 %s | FileCheck %s
// RUN: weft opt --tiny-tiles %s | mlir-opt-22 --allow-unregistered-dialect -o /dev/null

// CHECK-LABEL: func.func private @huge_fast
// CHECK:      affine.parallel
// CHECK:        affine.vector_store {{.*}} {weft.bypass}
// CHECK:        "weft.fence"
// CHECK-NEXT: weft.threads
func.func @huge(%X: memref<268435456xf32>, %Y: memref<268435456xf32>) {
  affine.for %i = 0 to 268435456 {
    %x = affine.load %X[%i] : memref<268435456xf32>
    %y = arith.negf %x : f32
    affine.store %y, %Y[%i] : memref<268435456xf32>
  }
  return
}

// Its lines are in the cache already.
// CHECK-LABEL: func.func private @in_place_fast
// CHECK-NOT: weft.bypass
func.func @in_place(%X: memref<268435456xf32>, %Y: memref<268435456xf32>) {
  affine.for %i = 0 to 268435456 {
    %x = affine.load %Y[%i] : memref<268435456xf32>
    %y = arith.negf %x : f32
    affine.store %y, %Y[%i] : memref<268435456xf32>
  }
  return
}

// With tiny tiles, any array counts as huge.
// CHECK-LABEL: func.func private @small_fast
// CHECK-NOT: weft.bypass
// RUN: weft run %s -e small 1031xf32=random 1031xf32=0 -O0 -o %t.plain
// RUN: weft run %s -e small 1031xf32=random 1031xf32=0 --tiny-tiles --threads 2 -o %t.tiny
// RUN: diff -r %t.plain %t.tiny
func.func @small(%X: memref<1031xf32>, %Y: memref<1031xf32>) {
  affine.for %i = 0 to 1031 {
    %x = affine.load %X[%i] : memref<1031xf32>
    %y = arith.negf %x : f32
    affine.store %y, %Y[%i] : memref<1031xf32>
  }
  return
}
