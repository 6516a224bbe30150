// A coefficient of -2^63 in a condition proves nothing, and does no harm.
// RUN: weft opt --verify-each %s | FileCheck %s
// CHECK: affine.if
func.func @f(%A: memref<16xi32>, %x: i32, %n: index) {
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 4 {
      affine.if affine_set<(j)[n] : (n - j * 9223372036854775807 - j >= 0)>(%j)[%n] {
        affine.store %x, %A[%i * 4 + %j] : memref<16xi32>
      }
    }
  }
  return
}
