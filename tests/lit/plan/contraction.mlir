// RUN: weft explain %s --cpu x86-64-v3 --threads 1 | FileCheck %s --check-prefixes=CHECK,AVX2
// RUN: weft explain %s --cpu skylake-avx512 --threads 1 | FileCheck %s --check-prefixes=CHECK,AVX512
// RUN: weft explain %s --cpu x86-64-v3 --threads 8 | FileCheck %s --check-prefix=THREADS
// RUN: weft opt %s --verify-each --threads 8 | mlir-opt-22 --allow-unregistered-dialect -o /dev/null

// The plan comes from the access functions, whatever order the loops were written in.
// CHECK:       runs just before the nest of line
// CHECK-DAG:   the loops run in the order %i, %j, %k
// CHECK-DAG:   loop %i is unrolled by
// AVX2-DAG:    loop %j is vectorised: {{[23]}} x 8 lanes
// AVX512-DAG:  loop %j is vectorised: {{[34]}} x 16 lanes
// CHECK-DAG:   %B is packed
// CHECK-NOT:   threads
// THREADS:     threads share
func.func @product(%A: memref<960x960xf32>, %B: memref<960x960xf32>, %C: memref<960x960xf32>) {
  %zero = arith.constant 0.0 : f32
  affine.for %i = 0 to 960 {
    affine.for %j = 0 to 960 {
      affine.store %zero, %C[%i, %j] : memref<960x960xf32>
    }
  }
  affine.for %j = 0 to 960 {
    affine.for %k = 0 to 960 {
      %b = affine.load %B[%k, %j] : memref<960x960xf32>
      affine.for %i = 0 to 960 {
        %a = affine.load %A[%i, %k] : memref<960x960xf32>
        %c = affine.load %C[%i, %j] : memref<960x960xf32>
        %p = arith.mulf %a, %b : f32
        %s = arith.addf %c, %p : f32
        affine.store %s, %C[%i, %j] : memref<960x960xf32>
      }
    }
  }
  return
}
