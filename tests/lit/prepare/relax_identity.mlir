// NaN stands for a missing term of a maxnumf, so --fp=fast must not rule it out there.
// RUN: weft opt %s --fp=fast | FileCheck %s
// RUN: weft run %s -e masked 1000xf32=random 1000 -O0 > %t.plain
// RUN: weft run %s -e masked 1000xf32=random 1000 --verify-each --fp=fast | diff %t.plain -

// CHECK-NOT: {{maxnumf.*nnan}}
func.func @masked(%X: memref<?xf32>, %n: index) -> (f32, f32) {
  %z = arith.constant 0.5 : f32
  %l = arith.constant -2.0 : f32
  %r:2 = affine.for %i = 0 to %n iter_args(%s = %l, %t = %l) -> (f32, f32) {
    %x = affine.load %X[%i] : memref<?xf32>
    %c = arith.cmpf olt, %x, %z : f32
    %m = arith.maxnumf %s, %x : f32
    %o = arith.select %c, %m, %s : f32
    %m2 = arith.maximumf %t, %x : f32
    %o2 = arith.select %c, %m2, %t : f32
    affine.yield %o, %o2 : f32, f32
  }
  return %r#0, %r#1 : f32, f32
}

func.func @from_nan(%X: memref<?xf32>, %n: index) -> f32 {
  %r = affine.parallel (%i) = (0) to (symbol(%n)) reduce ("maxnumf") -> f32 {
    %x = affine.load %X[%i] : memref<?xf32>
    affine.yield %x : f32
  }
  return %r : f32
}
