// RUN: weft opt --device=cuda --verify-each --passes=gpu-map,gpu-transfers %s | FileCheck %s
// RUN: weft opt --device=cuda --passes=gpu-map %s | weft opt --passes=simplify - | FileCheck %s --check-prefix=AGAIN
// RUN: sed 's/lanes = 4/lanes = 3/' %s | not weft opt --device=cuda --passes=gpu-map - 2>&1 | FileCheck %s --check-prefix=BAD
// RUN: not weft compile --arch=sm_35 %s -o %t.ptx 2>&1 | FileCheck %s --check-prefix=ARCH

// AGAIN: gpu.launch_func
// BAD: error: this loop cannot take its weft.gpu plan
// ARCH: error: unknown CUDA architecture 'sm_35'

// Aligned data gets the kernel with wide accesses. The host is told once, before its own loop.
// CHECK-LABEL: func.func @negate
// CHECK:       scf.if
// CHECK-NEXT:    "weft.to_device"(%A, %B) {written = array<i64: 1>}
// CHECK:         "gpu.launch_func"{{.*}}@kernels::@map_negate,
// CHECK:       else
// CHECK:         "gpu.launch_func"{{.*}}@kernels::@map_negate_1,
// CHECK:       "weft.to_host"(%B) {written = array<i64: 0>}
// CHECK-NEXT:  affine.for
// CHECK-NOT:   weft.to_host
// CHECK-LABEL: func.func @map_negate(
// CHECK:       vector.load {{.*}} vector<4xf32>
// CHECK:       vector.store
// CHECK-LABEL: func.func @map_negate_1(
// CHECK-NOT:   vector.
func.func @negate(%A: memref<1024xf32> {llvm.noalias}, %B: memref<1024xf32> {llvm.noalias})
    attributes {weft.in_bounds} {
  affine.for %i = 0 to 1024 {
    %a = affine.load %A[%i] : memref<1024xf32>
    %n = arith.negf %a : f32
    affine.store %n, %B[%i] : memref<1024xf32>
  } {weft.gpu = {order = array<i64: 0>, lanes = 4}}
  affine.for %i = 2 to 1024 {
    %b = affine.load %B[%i - 2] : memref<1024xf32>
    affine.store %b, %B[%i] : memref<1024xf32>
  }
  return
}
