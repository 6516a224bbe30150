// RUN: weft opt --verify-each --passes=guard %s | FileCheck %s
// RUN: weft opt %s | mlir-opt-22 --allow-unregistered-dialect -o /dev/null
// RUN: weft explain %s | FileCheck %s --check-prefix=PLAN
// PLAN: is vectorised

// CHECK:      @copy_fast
// CHECK-SAME:   memref<64x32xf32, strided<[32, 1]>>
// CHECK-SAME:   memref<32x64x1xf32, strided<[?, 2, 1], offset: ?>>
// CHECK:        affine.load %A[%j, %i]
// CHECK:        affine.store %x, %B[%i, %j, 0]
// CHECK:      @copy_checked
// CHECK:        affine.load %A[%i, %j]
func.func @copy(%A: memref<32x64xf32, strided<[1, 32]>>, %B: memref<32x64xf32, strided<[?, 2], offset: ?>>) {
  affine.for %i = 0 to 32 {
    affine.for %j = 0 to 64 {
      %a = affine.load %A[%i, %j] : memref<32x64xf32, strided<[1, 32]>>
      %x = math.sqrt %a : f32
      affine.store %x, %B[%i, %j] : memref<32x64xf32, strided<[?, 2], offset: ?>>
    }
  }
  return
}
