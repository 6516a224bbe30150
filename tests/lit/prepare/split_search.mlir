// RUN: weft explain %s -e first_largest | FileCheck %s
// RUN: weft explain %s -e last_largest | FileCheck %s --check-prefix=DECLINED
// RUN: weft run %s -e first_largest | FileCheck %s --check-prefix=FIRST
// RUN: weft run %s -e last_largest | FileCheck %s --check-prefix=LAST
// RUN: weft opt %s -e masked_sum --verify-each --passes=select | FileCheck %s --check-prefix=SELECT

// Largest, at 99, in every hundredth place from 57.
func.func private @fill(%X: memref<5000xi32>) {
  affine.for %k = 0 to 5000 {
    %phase = affine.apply affine_map<(k) -> ((k + 42) mod 100)>(%k)
    %x = arith.index_cast %phase : index to i32
    affine.store %x, %X[%k] : memref<5000xi32>
  }
  return
}

// CHECK: loop %k searches in {{[0-9]+}} lanes
// FIRST: {{^}}57{{$}}
func.func @first_largest() -> i32 {
  %X = memref.alloca() : memref<5000xi32>
  func.call @fill(%X) : (memref<5000xi32>) -> ()
  %none = arith.constant -1 : i32
  %found:2 = affine.for %k = 0 to 5000 iter_args(%best = %none, %at = %none) -> (i32, i32) {
    %x = affine.load %X[%k] : memref<5000xi32>
    %here = arith.index_cast %k : index to i32
    %wins = arith.cmpi sgt, %x, %best : i32
    %new_best = arith.select %wins, %x, %best : i32
    %new_at = arith.select %wins, %here, %at : i32
    affine.yield %new_best, %new_at : i32, i32
  }
  return %found#1 : i32
}

// DECLINED-NOT: searches
// LAST: {{^}}4957{{$}}
func.func @last_largest() -> i32 {
  %X = memref.alloca() : memref<5000xi32>
  func.call @fill(%X) : (memref<5000xi32>) -> ()
  %none = arith.constant -1 : i32
  %found:2 = affine.for %k = 0 to 5000 iter_args(%best = %none, %at = %none) -> (i32, i32) {
    %x = affine.load %X[%k] : memref<5000xi32>
    %here = arith.index_cast %k : index to i32
    %wins = arith.cmpi sge, %x, %best : i32
    %new_best = arith.select %wins, %x, %best : i32
    %new_at = arith.select %wins, %here, %at : i32
    affine.yield %new_best, %new_at : i32, i32
  }
  return %found#1 : i32
}

// The first element is written before the loop, so it exists; the second may not.
// SELECT-LABEL: @masked_sum
// SELECT:         %[[TERM:.*]] = arith.select %take, %x
// SELECT-NEXT:    arith.addi %old, %[[TERM]]
// SELECT:         scf.if %take
func.func @masked_sum(%S: memref<?xi32>, %take: i1, %x: i32) attributes {weft.in_bounds} {
  affine.store %x, %S[0] : memref<?xi32>
  affine.for %k = 0 to 100 {
    scf.if %take {
      %old = affine.load %S[0] : memref<?xi32>
      %new = arith.addi %old, %x : i32
      affine.store %new, %S[0] : memref<?xi32>
    }
    scf.if %take {
      affine.store %x, %S[1] : memref<?xi32>
    }
  }
  return
}

// RUN: weft opt %s -e smaller --passes=select | FileCheck %s --check-prefix=EXTREMUM
// EXTREMUM: arith.minui %a, %b
// EXTREMUM: arith.maxsi %a, %b
// EXTREMUM: arith.select
func.func @smaller(%a: i32, %b: i32) -> (i32, i32, i32) attributes {weft.in_bounds} {
  %above = arith.cmpi uge, %a, %b : i32
  %min = arith.select %above, %b, %a : i32
  %below = arith.cmpi slt, %a, %b : i32
  %max = arith.select %below, %b, %a : i32
  %differ = arith.cmpi ne, %a, %b : i32
  %either = arith.select %differ, %b, %a : i32
  return %min, %max, %either : i32, i32, i32
}
