// RUN: weft opt %s --threads 4 --cpu x86-64-v3 --verify-each | FileCheck %s
// RUN: weft run %s 900 700 --threads 4 --specialize=none | FileCheck %s --check-prefix=SHARED
// RUN: weft run %s 900 2 --threads 4 --specialize=none | FileCheck %s --check-prefix=ALONE

// A call uses the threads only if its own sizes repay waking them.
// CHECK:  weft.threads = affine_set<()[s0, s1] : (s0 * s1 - {{[0-9]+}} >= 0)>
// SHARED: min=3 max=3 sum=1890000
// ALONE:  min=3 max=3 sum=5400
func.func @fill(%rows: index, %columns: index) -> memref<?x?xi32> {
  %three = arith.constant 3 : i32
  %A = memref.alloc(%rows, %columns) : memref<?x?xi32>
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to %columns {
      affine.store %three, %A[%i, %j] : memref<?x?xi32>
    }
  }
  return %A : memref<?x?xi32>
}
