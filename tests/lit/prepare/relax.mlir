// RUN: weft opt --cpu x86-64-v3 --passes=relax %s | FileCheck %s
// RUN: weft opt --cpu x86-64-v3 --passes=relax --fp=strict %s | FileCheck %s --check-prefix=STRICT
// RUN: weft opt --cpu x86-64-v3 --passes=relax --fp=fast %s | FileCheck %s --check-prefix=FAST
// STRICT-NOT: math.fma
// STRICT-NOT: fastmath
// FAST-COUNT-2: math.fma

// CHECK-LABEL: @true_reduction
// CHECK:         math.fma %x, %x, %s fastmath<reassoc>
func.func @true_reduction(%A: memref<8xf32> {llvm.noalias}, %S: memref<f32>) attributes {weft.in_bounds} {
  affine.for %i = 0 to 8 {
    %x = affine.load %A[%i] : memref<8xf32>
    %s = affine.load %S[] : memref<f32>
    %p = arith.mulf %x, %x : f32
    %t = arith.addf %s, %p : f32
    affine.store %t, %S[] : memref<f32>
  }
  return
}

// CHECK-LABEL: @running_value_is_seen
// CHECK-NOT:     fastmath
func.func @running_value_is_seen(%A: memref<8xf32> {llvm.noalias}, %S: memref<f32>) attributes {weft.in_bounds} {
  affine.for %i = 0 to 8 {
    %x = affine.load %A[%i] : memref<8xf32>
    %s = affine.load %S[] : memref<f32>
    %p = arith.mulf %x, %x : f32
    %t = arith.addf %s, %p : f32
    affine.store %t, %S[] : memref<f32>
    %seen = affine.load %S[] : memref<f32>
    affine.store %seen, %A[%i] : memref<8xf32>
  }
  return
}
