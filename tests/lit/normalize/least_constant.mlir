// RUN: weft opt --verify-each %s | FileCheck %s

// The least number has no negation, so taking it from an expression would stop UBSan.
// It is no divisor either, and may not be folded into a map as one.
// CHECK: func.func @offset
// CHECK: store
func.func @offset(%A: memref<16xf32>, %x: f32) {
  %least = arith.constant -9223372036854775808 : index
  affine.for %i = 0 to 16 {
    %rest = affine.apply affine_map<(i)[s] -> (i mod s)>(%i)[%least]
    %at = affine.apply affine_map<(i, r)[s] -> (i * s + r)>(%i, %rest)[%least]
    memref.store %x, %A[%at] : memref<16xf32>
  }
  return
}
