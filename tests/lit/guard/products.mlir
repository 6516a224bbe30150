// A test on a product keeps an access in bounds only while the product does not wrap.
// DEFINE: %{run} = weft run %s --verify-each --specialize=none 8xi8=0

// RUN: %{run} 3 0 | FileCheck %s
// RUN: not %{run} 549755813888 16777216 2>&1 | FileCheck %s --check-prefix=FAULT
// CHECK: sum=3
func.func @scatter(%A: memref<8xi8>, %s: index, %first: index) {
  %one = arith.constant 1 : i8
  affine.for %i = %first to affine_map<()[f] -> (f + 4)>()[%first] {
    affine.if affine_set<(i)[s] : (i * s * 2 >= 0, 15 - i * s * 2 >= 0)>(%i)[%s] {
      // FAULT: products.mlir:[[@LINE+1]]:{{.*}} is out of bounds
      affine.store %one, %A[(%i * symbol(%s)) floordiv 2] : memref<8xi8>
    }
  }
  return
}
