// RUN: weft opt --verify-each --passes=simplify,raise %s | FileCheck %s

// What upstream's --lower-affine writes for floordiv, ceildiv and mod.
// CHECK-LABEL: func.func @lowered(
// CHECK:         affine.load %A[(%i - 3) floordiv 2 + 2, (%i - 3) ceildiv 2 + 2, (%i + 1) mod 2]
func.func @lowered(%A: memref<4x5x2xi32>, %B: memref<7xi32>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %three = arith.constant 3 : index
  %minus_one = arith.constant -1 : index
  affine.for %i = 0 to 7 {
    %x = arith.subi %i, %three : index
    %negative = arith.cmpi slt, %x, %zero : index
    %flipped = arith.subi %two, %i : index
    %dividend = arith.select %negative, %flipped, %x : index
    %q = arith.divsi %dividend, %two : index
    %back = arith.subi %minus_one, %q : index
    %floor = arith.select %negative, %back, %q : index

    %low = arith.cmpi sle, %x, %zero : index
    %negated = arith.subi %zero, %x : index
    %less = arith.subi %x, %one : index
    %size = arith.select %low, %negated, %less : index
    %p = arith.divsi %size, %two : index
    %down = arith.subi %zero, %p : index
    %up = arith.addi %p, %one : index
    %ceiling = arith.select %low, %down, %up : index

    %r = arith.remsi %x, %two : index
    %under = arith.cmpi slt, %r, %zero : index
    %raised = arith.addi %r, %two : index
    %mod = arith.select %under, %raised, %r : index

    %row = arith.addi %floor, %two : index
    %column = arith.addi %ceiling, %two : index
    %v = memref.load %A[%row, %column, %mod] : memref<4x5x2xi32>
    affine.store %v, %B[%i] : memref<7xi32>
  }
  return
}

// This adds something other than the divisor.
// CHECK-LABEL: func.func @look_alike(
// CHECK:         memref.store
func.func @look_alike(%A: memref<4xi32>, %v: i32) {
  %zero = arith.constant 0 : index
  %two = arith.constant 2 : index
  %three = arith.constant 3 : index
  affine.for %i = -3 to 4 {
    %r = arith.remsi %i, %two : index
    %under = arith.cmpi slt, %r, %zero : index
    %raised = arith.addi %r, %three : index
    %at = arith.select %under, %raised, %r : index
    memref.store %v, %A[%at] : memref<4xi32>
  }
  return
}

// CHECK-LABEL: func.func @product(
// CHECK-COUNT-3: affine.for
// CHECK-NOT:     arith.{{div|rem}}
// CHECK:         affine.store
// RUN: weft run %s -e product 2x3x4xi32=0 2 3 4 | grep 'max=23 sum=276'
// Negative sizes have a positive product, and one that wraps may be small.
// RUN: not weft run %s -e product 2x3x4xi32=0 -2 -3 4 2>&1 | grep -F '%A[-1, 0, 0]'
// RUN: weft run %s -e product 2x3x4xi32=0 1073741825 1 4 | grep 'max=3 sum=6'
func.func @product(%A: memref<?x?x?xi32>, %l: i32, %m: i32, %n: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %rows = arith.muli %l, %m : i32
  %count = arith.muli %rows, %n : i32
  scf.for %t = %zero to %count step %one : i32 {
    %row = arith.divsi %t, %n : i32
    %a = arith.divsi %row, %m : i32
    %b = arith.remsi %row, %m : i32
    %c = arith.remsi %t, %n : i32
    %i = arith.index_cast %a : i32 to index
    %j = arith.index_cast %b : i32 to index
    %k = arith.index_cast %c : i32 to index
    memref.store %t, %A[%i, %j, %k] : memref<?x?x?xi32>
  }
  return
}
