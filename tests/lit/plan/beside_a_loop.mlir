// RUN: weft explain --cpu x86-64-v3 --threads 1 %s -e shared_load | FileCheck %s --check-prefix=SHARED
// RUN: weft explain --cpu x86-64-v3 --threads 1 %s -e checksums | FileCheck %s --check-prefix=BITS
// RUN: weft explain --cpu x86-64-v3 --threads 1 %s -e downwards | FileCheck %s --check-prefix=DOWN

// A load that is used on both sides of a loop does not tie them together.
// SHARED: loop %i is vectorised
func.func @shared_load(%V: memref<1040xf32>, %U: memref<1000xf32>) {
  affine.for %i = 0 to 1000 {
    %centre = affine.load %V[%i + 20] : memref<1040xf32>
    %sum = affine.for %r = 1 to 20 iter_args(%s = %centre) -> f32 {
      %x = affine.load %V[%i + %r] : memref<1040xf32>
      %next = arith.addf %s, %x : f32
      affine.yield %next : f32
    }
    %y = arith.mulf %sum, %centre : f32
    affine.store %y, %U[%i] : memref<1000xf32>
  }
  return
}

// BITS-DAG: the short loops inside %i are written out
// BITS-DAG: loop %n is vectorised
func.func @checksums(%D: memref<64x500xi32>, %C: memref<64xi32>, %k: i32) {
  affine.for %n = 0 to 64 {
    %last = affine.for %i = 0 to 500 iter_args(%c = %k) -> i32 {
      %d = affine.load %D[%n, %i] : memref<64x500xi32>
      %mixed = arith.xori %c, %d : i32
      %next = affine.for %round = 0 to 8 iter_args(%x = %mixed) -> i32 {
        %product = arith.muli %x, %k : i32
        %y = arith.xori %product, %x : i32
        affine.yield %y : i32
      }
      affine.yield %next : i32
    }
    affine.store %last, %C[%n] : memref<64xi32>
  }
  return
}

// Copies of %i would each wait for the vectors that the last had stored.
// DOWN-NOT: unrolled
// DOWN:     loop %j is vectorised
func.func @downwards(%D: memref<2000xi32>) {
  affine.for %i = 1 to 2000 {
    affine.for %j = 0 to affine_map<(i) -> (i)>(%i) {
      %x = affine.load %D[%i - %j] : memref<2000xi32>
      %y = affine.load %D[%i - %j - 1] : memref<2000xi32>
      %sum = arith.addi %x, %y : i32
      affine.store %sum, %D[%i - %j] : memref<2000xi32>
    }
  }
  return
}
