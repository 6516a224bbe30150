// RUN: weft opt --device=cuda --verify-each %s | FileCheck %s
// RUN: weft explain --device=cuda %s | FileCheck %s --check-prefix=WHY
// RUN: not weft compile --device=cuda --arch=sm_35 %s -o %t.o 2>&1 | FileCheck %s --check-prefix=ONCE

// ONCE:     error: unknown CUDA architecture
// ONCE-NOT: error

// A search from element 1 has wide loads, and its partial results hold positions of 32 bits.
// CHECK-LABEL: func.func @partial_search_fast(
// CHECK-NOT:   memref<?xindex, 1>
// CHECK:       vector.load {{.*}} vector<4xf32>
// CHECK-LABEL: func.func @partial_search_fast_1(
// WHY: teams of 256 reduce %i
func.func @search(%x: memref<1000000xf32>) -> i32 {
  %zero = arith.constant 0 : i32
  %first = affine.load %x[0] : memref<1000000xf32>
  %r:2 = affine.for %i = 1 to 1000000 iter_args(%best = %first, %at = %zero) -> (f32, i32) {
    %v = affine.load %x[%i] : memref<1000000xf32>
    %wins = arith.cmpf ogt, %v, %best : f32
    %next:2 = scf.if %wins -> (f32, i32) {
      %here = arith.index_cast %i : index to i32
      scf.yield %v, %here : f32, i32
    } else {
      scf.yield %best, %at : f32, i32
    }
    affine.yield %next#0, %next#1 : f32, i32
  }
  return %r#1 : i32
}

// WHY: a contraction of rows %i and columns %j over %k
func.func @triangle(%A: memref<512x512xf32>, %C: memref<512x512xf32>) {
  affine.for %i = 0 to 512 { affine.for %j = affine_map<(i) -> (i)>(%i) to 512 {
    affine.for %k = 0 to 512 {
      %a = affine.load %A[%i, %k] : memref<512x512xf32>
      %b = affine.load %A[%k, %j] : memref<512x512xf32>
      %c = affine.load %C[%i, %j] : memref<512x512xf32>
      %d = math.fma %a, %b, %c : f32
      affine.store %d, %C[%i, %j] : memref<512x512xf32>
    }
  } }
  return
}

// A strip is not worth its box.
// WHY-NOT: contraction
func.func @strip(%A: memref<512x512xf32>, %C: memref<512x512xf32>) {
  affine.for %i = 0 to 500 {
    affine.for %j = affine_map<(i) -> (i)>(%i) to affine_map<(i) -> (i + 12)>(%i) {
      affine.for %k = 0 to 512 {
        %a = affine.load %A[%i, %k] : memref<512x512xf32>
        %b = affine.load %A[%k, %j] : memref<512x512xf32>
        %c = affine.load %C[%i, %j] : memref<512x512xf32>
        %d = math.fma %a, %b, %c : f32
        affine.store %d, %C[%i, %j] : memref<512x512xf32>
      }
    }
  }
  return
}

// A copy to a new buffer is a kernel. One between arguments, which may overlap, is left to the CPU.
// WHY:     :[[#@LINE+4]]:3: on the GPU
// WHY-NOT: on the GPU
func.func @copies(%A: memref<?x?xf32>, %B: memref<?x?xf32>, %n: index) -> memref<?x?xf32> {
  %T = memref.alloc(%n, %n) : memref<?x?xf32>
  memref.copy %A, %T : memref<?x?xf32> to memref<?x?xf32>
  memref.copy %A, %B : memref<?x?xf32> to memref<?x?xf32>
  return %T : memref<?x?xf32>
}
