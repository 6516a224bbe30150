// RUN: weft opt --verify-each --passes=guard,relax,split-sums %s | FileCheck %s
// RUN: weft opt --fp=strict --passes=guard,relax,split-sums %s | FileCheck %s --check-prefix=STRICT
// RUN: weft run %s 30000000xf32=1 f32=0 -o %t
// RUN: python3 -c "import numpy, sys; sys.exit(int(numpy.load('%t/arg1.npy') != 3e7))"
// In index order, a sum of ones stops growing at 2^24.
// STRICT-NOT: memref.alloca

// CHECK:      affine.if
// CHECK:        %[[PARTS:.*]] = memref.alloca
// CHECK:        affine.load %A[%i_block * 1024 + %i]
// CHECK:        affine.store {{.*}}, %[[PARTS]][%i_block]
// CHECK:        affine.store {{.*}}[%i_block_block]
// CHECK:      affine.for %i = 0 to %n
func.func @total(%A: memref<?xf32> {llvm.noalias}, %S: memref<f32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %A, %c0 : memref<?xf32>
  affine.for %i = 0 to %n {
    %x = affine.load %A[%i] : memref<?xf32>
    %s = affine.load %S[] : memref<f32>
    %t = arith.addf %s, %x : f32
    affine.store %t, %S[] : memref<f32>
  }
  return
}
