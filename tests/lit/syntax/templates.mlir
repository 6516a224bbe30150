// -D replaces an alias, and so whatever is built from it.
// RUN: weft opt --passes= -D T=f64 -D N=16 -D scale=3 -D 'at=affine_map<(i) -> (i + 1)>' %s \
// RUN:   | FileCheck %s
// RUN: not weft check -D T=float %s 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: templates.mlir:[[@LINE+2]]:1: error: expected a type, found 'float'
// BAD: note: in the value that -D gives to !T
!T = f32
!buffer = memref<?x!T>
#N = 4 : index
#scale = 1.5 : !T
#at = affine_map<(i) -> (i)>

// CHECK: @fill(%A: memref<?xf64>)
// CHECK: arith.constant 3.000000e+00 : f64
// CHECK: affine.for %i = 0 to 16
// CHECK: affine.apply affine_map<(d0) -> (d0 + 1)>(%i)
func.func @fill(%A: !buffer) {
  %x = arith.constant #scale
  affine.for %i = 0 to #N {
    %j = affine.apply #at(%i)
    affine.store %x, %A[%j] : !buffer
  }
  return
}
