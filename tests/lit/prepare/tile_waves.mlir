// RUN: weft opt %s -e in_place --tiny-tiles --passes=tile-waves --threads 2 --verify-each | FileCheck %s
// RUN: weft explain %s -e in_turn --tiny-tiles | FileCheck %s --check-prefix=TILED
// RUN: weft explain %s -e ring --tiny-tiles | FileCheck %s --check-prefix=DECLINED
// TILED: this nest is tiled along 2 skewed axes, 2 steps at a time
// DECLINED-NOT: skewed axes

// DEFINE: %{call} =
// DEFINE: %{agree} = weft run %s %{call} -o %t.plain -O0 && \
// DEFINE:   weft run %s %{call} -o %t.fast --threads 2 --tiny-tiles && diff -r %t.plain %t.fast
// REDEFINE: %{call} = -e in_place 99xi32=random
// RUN: %{agree}
// REDEFINE: %{call} = -e in_turn 2x99xi32=random 99 7
// RUN: %{agree}
// REDEFINE: %{call} = -e ring 99xi32=random
// RUN: %{agree}

// CHECK:      affine.for %front
// CHECK-NEXT:   affine.for %tile
// CHECK:          affine.for %t = affine_map<(d0) -> (d0 * 2)>(%tile) to min
// CHECK-NEXT:       affine.for %i = max {{.*}}(%front, %tile, %t) to min
// CHECK:        } {weft.parallel}
func.func @in_place(%A: memref<99xi32> {llvm.noalias}) attributes {weft.in_bounds} {
  affine.for %t = 0 to 7 {
    affine.for %i = 1 to 98 {
      %left = affine.load %A[%i - 1] : memref<99xi32>
      %right = affine.load %A[%i + 1] : memref<99xi32>
      %sum = arith.addi %left, %right : i32
      affine.store %sum, %A[%i] : memref<99xi32>
    }
  }
  return
}

// Two buffers take turns, and the far end mirrors its neighbour.
func.func @in_turn(%A: memref<2x?xi32>, %n: index, %steps: index) {
  affine.for %t = 0 to %steps {
    affine.for %i = 1 to affine_map<()[n] -> (n - 1)>()[%n] {
      %left = affine.load %A[%t mod 2, %i - 1] : memref<2x?xi32>
      %right = affine.load %A[%t mod 2, %i + 1] : memref<2x?xi32>
      %sum = arith.addi %left, %right : i32
      affine.store %sum, %A[(%t + 1) mod 2, %i] : memref<2x?xi32>
    }
    %inner = affine.load %A[(%t + 1) mod 2, symbol(%n) - 2] : memref<2x?xi32>
    affine.store %inner, %A[(%t + 1) mod 2, symbol(%n) - 1] : memref<2x?xi32>
  }
  return
}

// Each step starts from where the last one ended, which no skew outruns.
func.func @ring(%A: memref<99xi32>) {
  affine.for %t = 0 to 7 {
    affine.for %i = 1 to 99 {
      %left = affine.load %A[%i - 1] : memref<99xi32>
      %own = affine.load %A[%i] : memref<99xi32>
      %sum = arith.addi %left, %own : i32
      affine.store %sum, %A[%i] : memref<99xi32>
    }
    %last = affine.load %A[98] : memref<99xi32>
    affine.store %last, %A[0] : memref<99xi32>
  }
  return
}
