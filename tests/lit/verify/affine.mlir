// What may be a dim or a symbol.
// RUN: not weft check %s 2>&1 | FileCheck %s --implicit-check-not=error:

func.func @f(%K: memref<?xindex>, %n: index) {
  affine.for %i = 0 to %n {
    %twice = arith.addi %n, %n : index
    %k = affine.load %K[%i + symbol(%twice)] : memref<?xindex>
    %any = affine.apply affine_map<(d0) -> (d0 + 1)>(%k)
    // CHECK: :[[@LINE+1]]:{{.*}} error: 'affine.load' uses %any, which is not a valid affine dimension or symbol
    %0 = affine.load %K[%any] : memref<?xindex>
    // CHECK: :[[@LINE+1]]:{{.*}} error: 'affine.for' uses %i, which is not a valid affine symbol
    affine.for %j = 0 to %i {
    }
  }
  scf.for %i = %n to %n step %n {
    // CHECK: :[[@LINE+1]]:{{.*}} error: 'affine.load' uses %i, which is not a valid affine dimension or symbol
    %0 = affine.load %K[%i] : memref<?xindex>
  }
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'affine.load' has 2 subscripts, but memref<?xindex> has rank 1
  %1 = affine.load %K[%n, %n] : memref<?xindex>
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'affine.delinearize_index' needs each size in its basis to be positive
  %2:2 = affine.delinearize_index %n into (4, 0) : index, index
  return
}
