// RUN: weft run --verify-each %s 1 | FileCheck %s
// RUN: not weft run %s 0 2>&1 | FileCheck %s --check-prefix=BROKEN
func.func @main(%holds: i1) -> i32 {
  cf.cond_br %holds, ^fine, ^broken
^broken:
  // BROKEN: :[[@LINE+1]]:{{.*}} error: {{.*}}ub.unreachable was reached
  ub.unreachable
^fine:
  %A = memref.alloca() : memref<i32>
  %a, %b = memref.distinct_objects %A, %A : memref<i32>, memref<i32>
  %seven = arith.constant 7 : i32
  memref.store %seven, %a[] : memref<i32>
  %seen = memref.load %b[] : memref<i32>
  // CHECK: 7
  return %seen : i32
}
