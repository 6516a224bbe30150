// Dynamic sizes that disagree are caught by the access that goes too far.
// RUN: not weft run %s 8xf32=1 5xf32=0 2>&1 | FileCheck %s
// RUN: not weft run -O0 %s 8xf32=1 5xf32=0 2>&1 | FileCheck %s
func.func @copy(%from: memref<?xf32>, %to: memref<?xf32>) {
  // CHECK: :[[@LINE+1]]:{{.*}} error:
  linalg.copy ins(%from : memref<?xf32>) outs(%to : memref<?xf32>)
  return
}
