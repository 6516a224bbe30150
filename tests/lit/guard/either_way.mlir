// A load is taken out of its branch only if its element exists either way.
// RUN: weft run %s -e freed 1000000xi32=0 1xi32=5 1 | FileCheck %s --check-prefix=NONE
// RUN: weft run %s -e freed 1000000xi32=1 1xi32=5 0 | FileCheck %s --check-prefix=ALL
// NONE: sum=5
// ALL:  sum=1000005
func.func @freed(%C: memref<1000000xi32>, %S: memref<1xi32>, %drop: i1) {
  %T = memref.alloc() : memref<10000000xi32>
  %one = arith.constant 1 : i32
  affine.for %i = 0 to 1000000 { affine.store %one, %T[%i] : memref<10000000xi32> }
  scf.if %drop { memref.dealloc %T : memref<10000000xi32> }
  affine.for %i = 0 to 1000000 {
    %c = affine.load %C[%i] : memref<1000000xi32>
    %on = arith.cmpi eq, %c, %one : i32
    scf.if %on {
      %t = affine.load %T[%i] : memref<10000000xi32>
      %s = affine.load %S[0] : memref<1xi32>
      %u = arith.addi %s, %t : i32
      affine.store %u, %S[0] : memref<1xi32>
    }
  }
  return
}

// What --unchecked took on trust is no proof to a later run of the passes.
// RUN: weft opt --unchecked --passes=guard %s > %t
// RUN: weft run %t -e short 10000000xi32=0 1xi32=0 1xi32=5 10000000 \
// RUN:   | FileCheck %s --check-prefix=NONE
func.func @short(%C: memref<?xi32>, %T: memref<?xi32>, %S: memref<1xi32>, %n: index) {
  %one = arith.constant 1 : i32
  affine.for %i = 0 to %n {
    %c = affine.load %C[%i] : memref<?xi32>
    %on = arith.cmpi eq, %c, %one : i32
    scf.if %on {
      %t = affine.load %T[%i] : memref<?xi32>
      %s = affine.load %S[0] : memref<1xi32>
      %u = arith.addi %s, %t : i32
      affine.store %u, %S[0] : memref<1xi32>
    }
  }
  return
}
