// A long loop that the planner leaves scalar gets LLVM's full pipeline, which here keeps the last
// element in a register. Planned vector loops beside it are marked to be left alone.
// RUN: weft compile %s --threads 1 -o %t.ll && FileCheck %s < %t.ll

// CHECK: phi float
// CHECK: llvm.loop.disable_nonforced
func.func @walk(%A: memref<?xf32>, %B: memref<4096xf32>, %n: index) {
  affine.for %i = 1 to %n {
    %j = affine.apply affine_map<(d0) -> (d0 - 1)>(%i)
    %last = affine.load %A[%j] : memref<?xf32>
    %x = affine.load %A[%i] : memref<?xf32>
    %y = arith.divf %x, %last : f32
    affine.store %y, %A[%i] : memref<?xf32>
  }
  affine.for %i = 0 to 4096 {
    %x = affine.load %B[%i] : memref<4096xf32>
    %y = arith.negf %x : f32
    affine.store %y, %B[%i] : memref<4096xf32>
  }
  return
}
