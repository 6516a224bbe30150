// A division faults where the loops as written would meet it, and nowhere else.
// DEFINE: %{run} = weft run %s --verify-each --specialize=none 64xf32=0

// RUN: %{run} 9 2 2 | FileCheck %s --check-prefix=FOUR
// RUN: %{run} 9 0 1 | FileCheck %s --check-prefix=NONE
// RUN: not %{run} 9 0 2 2>&1 | FileCheck %s --check-prefix=FAULT
// FOUR: sum=4
// NONE: sum=0
func.func @fill(%X: memref<64xf32>, %n: index, %d: index, %m: index) {
  %one = arith.constant 1.0 : f32
  affine.for %i = 1 to %m {
    // FAULT: divisors.mlir:[[@LINE+1]]:5: error: affine division by 0
    affine.for %j = 0 to affine_map<()[n, d] -> (n floordiv d)>()[%n, %d] {
      affine.store %one, %X[%j] : memref<64xf32>
    }
  }
  return
}
