// RUN: weft run %s --verify-each 20x5x3xi32=1 20xi32=0 20xindex=2 | FileCheck %s
// RUN: not weft run %s 20x5x3xi32=1 20xi32=0 20xindex=3 2>&1 | FileCheck %s --check-prefix=FAULT

// The first nest takes %A as 20x15; the lookup in its epilogue keeps the three axes.
// CHECK: sum=280
// FAULT: 20x5x3
func.func @main(%A: memref<20x5x3xi32>, %S: memref<20xi32>, %At: memref<20xindex>) {
  affine.for %i = 0 to 20 {
    affine.for %p = 0 to 5 {
      affine.for %q = 0 to 3 {
        %a = affine.load %A[%i, %p, %q] : memref<20x5x3xi32>
        %s = affine.load %S[%i] : memref<20xi32>
        %t = arith.addi %s, %a : i32
        affine.store %t, %S[%i] : memref<20xi32>
      }
    }
  }
  affine.for %i = 0 to 20 {
    %at = affine.load %At[%i] : memref<20xindex>
    %a = memref.load %A[%i, %at, %at] : memref<20x5x3xi32>
    %s = affine.load %S[%i] : memref<20xi32>
    %t = arith.subi %s, %a : i32
    affine.store %t, %S[%i] : memref<20xi32>
  }
  return
}
