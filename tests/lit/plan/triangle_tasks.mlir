// RUN: weft opt %s --cpu x86-64-v3 --threads 2 | FileCheck %s

// Two blocks of a triangle's rows would share its work 1 to 3.
// CHECK: affine.parallel (%{{[a-z_]+}}) = (0) to ({{[89]|[1-9][0-9]}})
func.func @rank_k(%A: memref<1200x1000xf64>, %C: memref<1200x1200xf64>) {
  affine.for %i = 0 to 1200 {
    affine.for %j = 0 to affine_map<(i) -> (i + 1)>(%i) {
      affine.for %k = 0 to 1000 {
        %a = affine.load %A[%i, %k] : memref<1200x1000xf64>
        %b = affine.load %A[%j, %k] : memref<1200x1000xf64>
        %old = affine.load %C[%i, %j] : memref<1200x1200xf64>
        %term = arith.mulf %a, %b : f64
        %new = arith.addf %old, %term : f64
        affine.store %new, %C[%i, %j] : memref<1200x1200xf64>
      }
    }
  }
  return
}
