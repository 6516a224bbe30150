// RUN: weft opt --verify-each --passes=widen-sums %s | FileCheck %s
// RUN: weft run %s -e ones | FileCheck %s --check-prefix=WIDE
// RUN: weft run %s -e ones --fp=strict | FileCheck %s --check-prefix=NARROW

// CHECK-LABEL: @product
// CHECK:         %sums = memref.alloca() {{.*}} : memref<32xf32>
// CHECK:         arith.extf
// CHECK:         affine.for %k = 0 to 16 {
// CHECK-NOT:       arith.truncf
// CHECK:           affine.store %{{.*}}, %sums[%j]
// CHECK:         arith.truncf
// CHECK-NEXT:    affine.store %{{.*}}, %C[%sum0 * 2]
func.func @product(%A: memref<16x32xbf16> {llvm.noalias}, %C: memref<64xbf16> {llvm.noalias})
    attributes {weft.in_bounds} {
  affine.for %k = 0 to 16 {
    affine.for %j = 0 to 32 {
      %a = affine.load %A[%k, %j] : memref<16x32xbf16>
      %old = affine.load %C[%j * 2] : memref<64xbf16>
      %term = arith.mulf %a, %a : bf16
      %new = arith.addf %old, %term fastmath<reassoc> : bf16
      affine.store %new, %C[%j * 2] : memref<64xbf16>
    }
  }
  return
}

// Two values of %i and %j share an element, and would each round it alone.
// CHECK-LABEL: @overlapping
// CHECK-NOT:     xf32
// CHECK:         return
func.func @overlapping(%x: f16, %C: memref<64xf16> {llvm.noalias}) attributes {weft.in_bounds} {
  affine.for %k = 0 to 16 {
    affine.for %i = 0 to 32 {
      affine.for %j = 0 to 32 {
        %old = affine.load %C[%i + %j] : memref<64xf16>
        %new = arith.addf %old, %x fastmath<reassoc> : f16
        affine.store %new, %C[%i + %j] : memref<64xf16>
      }
    }
  }
  return
}

// In bf16, 256 + 1 is 256.
// WIDE:   1.600000e+04
// NARROW: 2.560000e+02
func.func @ones() -> f32 {
  %zero = arith.constant 0.0 : bf16
  %one = arith.constant 1.0 : bf16
  %sum = affine.for %i = 0 to 16000 iter_args(%old = %zero) -> bf16 {
    %new = arith.addf %old, %one : bf16
    affine.yield %new : bf16
  }
  %wide = arith.extf %sum : bf16 to f32
  return %wide : f32
}
