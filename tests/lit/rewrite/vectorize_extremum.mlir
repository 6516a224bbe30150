// A maximum that is promised finite numbers never meets its identity, NaN, in a spare lane.
// RUN: weft run %s 100xf32=2 3 | FileCheck %s
// RUN: weft run %s --specialize=none 100xf32=2 3 | FileCheck %s

// CHECK:      2.000000e+00
// CHECK-NEXT: 2.000000e+00
func.func @maxima(%X: memref<?xf32>, %n: index) -> (f32, f32) {
  %low = arith.constant -5.0 : f32
  %r:2 = affine.for %i = 0 to %n iter_args(%a = %low, %b = %low) -> (f32, f32) {
    %x = affine.load %X[%i] : memref<?xf32>
    %s = arith.maxnumf %a, %x fastmath<fast> : f32
    %t = arith.maxnumf %x, %b fastmath<fast> : f32
    affine.yield %s, %t : f32, f32
  }
  return %r#0, %r#1 : f32, f32
}
