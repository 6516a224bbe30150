// RUN: weft explain --device=cuda %s | FileCheck %s
// RUN: weft explain --device=cuda --fp=strict %s | FileCheck %s --check-prefix=STRICT
// RUN: weft explain --device=cuda --fp=fast %s | FileCheck %s --check-prefix=FAST

// Any loop order and any semiring make a contraction.
// CHECK: on the GPU: a contraction of rows %i and columns %j over %k
// STRICT: on the GPU: a contraction {{.*}} in registers{{$}}
func.func @min_plus(%A: memref<512x512xf32>, %B: memref<512x512xf32>, %C: memref<512x512xf32>) {
  affine.for %k = 0 to 512 { affine.for %j = 0 to 512 { affine.for %i = 0 to 512 {
    %a = affine.load %A[%i, %k] : memref<512x512xf32>
    %b = affine.load %B[%k, %j] : memref<512x512xf32>
    %c = affine.load %C[%i, %j] : memref<512x512xf32>
    %path = arith.addf %a, %b : f32
    %best = arith.minnumf %c, %path : f32
    affine.store %best, %C[%i, %j] : memref<512x512xf32>
  } } }
  return
}

// Threads follow the contiguous loop, wherever it was written.
// CHECK: on the GPU: %j, %i over threads, with neighbours along %j
// STRICT: runs on the CPU: line {{.*}} has math.exp, which the device may round differently
func.func @columns_first(%A: memref<512x512xf32>) {
  affine.for %j = 0 to 512 {
    affine.for %i = 0 to 512 {
      %a = affine.load %A[%i, %j] : memref<512x512xf32>
      %e = math.exp %a : f32
      affine.store %e, %A[%i, %j] : memref<512x512xf32>
    }
  }
  return
}

// CHECK: on the GPU: teams of 256 reduce %i, in up to {{.*}} pieces that a second launch joins
// STRICT: loop %i runs on the CPU: it carries a value that must be computed in order
func.func @total(%x: memref<1000000xf32>) -> f32 {
  %zero = arith.constant 0.0 : f32
  %sum = affine.for %i = 0 to 1000000 iter_args(%s = %zero) -> f32 {
    %v = affine.load %x[%i] : memref<1000000xf32>
    %next = arith.addf %s, %v : f32
    affine.yield %next : f32
  }
  return %sum : f32
}

// A float scan keeps its order unless --fp=fast frees it.
// CHECK: loop %i runs on the CPU
// FAST: on the GPU: teams of 256 scan %i
func.func @running_sum(%x: memref<1000000xf32>) {
  %zero = arith.constant 0.0 : f32
  %sum = affine.for %i = 0 to 1000000 iter_args(%s = %zero) -> f32 {
    %v = affine.load %x[%i] : memref<1000000xf32>
    %next = arith.addf %s, %v : f32
    affine.store %next, %x[%i] : memref<1000000xf32>
    affine.yield %next : f32
  }
  return
}

// CHECK: loop %t stays on the host and launches its body
// CHECK: on the GPU: %i over threads
func.func @wave(%u: memref<100x1002xf32>) {
  affine.for %t = 1 to 100 {
    affine.for %i = 1 to 1001 {
      %l = affine.load %u[%t - 1, %i - 1] : memref<100x1002xf32>
      %r = affine.load %u[%t - 1, %i + 1] : memref<100x1002xf32>
      %s = arith.addf %l, %r : f32
      affine.store %s, %u[%t, %i] : memref<100x1002xf32>
    }
  }
  return
}
