// RUN: weft opt --passes=structure --verify-each %s | FileCheck %s
// RUN: weft opt %s | mlir-opt-22 -o /dev/null

// Inside a loop, %i would not be a symbol, and so neither would its square.
// CHECK-LABEL: func.func @made_of_a_symbol(
// CHECK:       cf.cond_br
func.func @made_of_a_symbol(%A: memref<64xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  cf.br ^head(%c0 : index)
^head(%i: index):
  %c = arith.cmpi slt, %i, %n : index
  cf.cond_br %c, ^body, ^exit
^body:
  affine.for %k = 0 to 4 {
    %x = arith.muli %i, %i : index
    affine.store %one, %A[symbol(%x) + %k] : memref<64xi32>
  }
  %j = arith.addi %i, %c1 : index
  cf.br ^head(%j : index)
^exit:
  return
}

// The counted loop carries %y, which has no value before the first trip.
// RUN: weft run %s -e last_loaded 64xi32=7 9 | grep -x 7
func.func @last_loaded(%A: memref<64xi32>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.while (%i = %c0) : (index) -> (index, index) {
    %x = memref.load %A[%i] : memref<64xi32>
    %y = arith.index_cast %x : i32 to index
    %j = arith.addi %i, %c1 : index
    %c = arith.cmpi slt, %j, %n : index
    scf.condition(%c) %j, %y : index, index
  } do {
  ^bb0(%k: index, %z: index):
    scf.yield %k : index
  }
  return %r#1 : index
}
